import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { MAX_KEY_LENGTH } from '@ringway/options';
import { afterAll, describe, expect, it } from 'vitest';
import { readTrace, replay } from '../src/index.ts';

const directory = mkdtempSync(join(tmpdir(), 'ringway-trace-'));
afterAll(() => rmSync(directory, { recursive: true }));

let files = 0;
function fileWith(content) {
  const path = join(directory, `trace-${files++}`);
  writeFileSync(path, content);
  return path;
}

async function keysIn(path, options) {
  const keys = [];
  for await (const batch of readTrace(path, options)) keys.push(...batch);
  return keys;
}

describe('reading a trace', () => {
  const messy = '\uFEFFa \r\n\r\n\tb c\n  \n商品\ra';

  it.each([
    ['UTF-8', Buffer.from(messy)],
    ['gzip under any name', gzipSync(messy)],
    ['gzip files joined together', Buffer.concat([gzipSync(messy.slice(0, 5)), gzipSync(messy.slice(5))])],
    ['UTF-16', Buffer.from(messy, 'utf16le')],
    ['gzipped big-endian UTF-16', gzipSync(Buffer.from(messy, 'utf16le').swap16())],
  ])('finds the same keys in %s, whatever the line ends and spaces', async (_name, content) => {
    expect(await keysIn(fileWith(content))).toEqual(['a', 'b c', '商品', 'a']);
  });

  it('reads a pipe', async () => {
    const path = join(directory, 'pipe');
    execFileSync('mkfifo', [path]);
    const [keys] = await Promise.all([keysIn(path), writeFile(path, gzipSync('a\nb\n'))]);
    expect(keys).toEqual(['a', 'b']);
  });

  it('joins lines and characters that chunks split, and reports progress', async () => {
    const keys = Array.from({ length: 30_000 }, (_, i) => `商品${i}`);
    const content = Buffer.from(keys.join('\r\n'));
    const reports = [];
    expect(await keysIn(fileWith(content), { onProgress: (report) => reports.push(report) })).toEqual(keys);
    expect(reports[0].requests).toBeLessThan(keys.length);
    expect(reports.at(-1)).toEqual({
      requests: keys.length,
      bytesRead: content.length,
      totalBytes: content.length,
    });
  });

  it('takes a line of the greatest length', async () => {
    const key = 'x'.repeat(MAX_KEY_LENGTH);
    expect(await keysIn(fileWith(`${key}\r\n${key}\r`))).toEqual([key, key]);
  });

  it.each([
    [
      'an over-long line',
      `${'ab\r\n'.repeat(9)}${'x\r\n'.repeat(70_000)}${'x'.repeat(9_000)}\n`,
      /line 70010 is longer/,
    ],
    ['a line with no end', gzipSync('x'.repeat(5_000_000)), /line 1 is longer than 8192/],
    ['an empty file', '', /no keys/],
    ['blank lines alone', '\n \n', /no keys/],
    ['binary data', Buffer.from([0, 0, 0, 1]), /not text/],
    ['another encoding', Buffer.from('café\n', 'latin1'), /line 1 is not text in UTF-8/],
    ['gzip that was cut short', gzipSync('a\nb\n').subarray(0, -6), /gzip data is damaged/],
  ])('refuses %s, naming the cause', async (_name, content, message) => {
    await expect(keysIn(fileWith(content))).rejects.toMatchObject({
      code: 'INVALID_VALUE',
      message: expect.stringMatching(message),
    });
  });

  it('names a path that is not a file', async () => {
    await expect(keysIn(join(directory, 'missing'))).rejects.toThrow(/missing': there is no such file/);
    await expect(keysIn(directory)).rejects.toThrow(/it is a directory/);
  });
});

it('replays batches through each policy at each size', async () => {
  const result = await replay([[...'aba'], [...'cab']], { policies: ['fifo', 'lru'], sizes: [1, 2, 3] });
  expect(result).toEqual({
    requests: 6,
    policies: [
      { policy: 'fifo', hits: [0, 1, 3] },
      { policy: 'lru', hits: [0, 2, 3] },
    ],
  });
});
