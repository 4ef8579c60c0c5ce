import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openCache, openRouter } from '../../../test/integration/support/clients.ts';
import { startNode } from '../../../test/integration/support/servers.ts';
import { json, ringway } from './rig.ts';

/** Reads of a few hot keys, between those of many others. */
const KEYS = Array.from({ length: 300 }, (_, time) => `user:${time % 2 ? (time * time) % 7 : 7 + ((time * 7) % 66)}`);
const ARGS = ['simulate', '-', '--sizes', '3,10,40', '--policies', 'lru,fifo'];

const simulate = (text, ...flags) => json([...ARGS, ...flags], { input: [text] });
const lines = (write) => `${KEYS.map(write).join('\n')}\n`;
const epoch = (time) => 1_700_000_000 + (time >> 2);
const iso = (time) => new Date(epoch(time) * 1000).toISOString();

async function expectSameAsKeys(text, ...flags) {
  const { requests, policies } = await simulate(KEYS.join('\n'));
  const result = await simulate(text, ...flags);
  expect(result).toMatchObject({ code: 0, requests, policies });
  return result;
}

const KEY = ['--column', 'key'];
const SECOND = ['--column', '2'];
const accessLine = (method, key) => `10.0.0.1 - - [14/Nov/2023:22:13:20 +0000] "${method} /${key} HTTP/1.1" 200 5`;
const w3c = `#Version: 1.0\n#Fields: time cs-method cs-uri\n${lines((key, time) => `${time} GET ${key}\n${time} PUT x`)}`;

describe('a trace with several fields is refused without flags, and with them gives the hits of its keys:', () => {
  test.each([
    ['CSV', `time,key,bytes\n${lines((key, time) => `${epoch(time)},${key},${time % 9}`)}`, KEY],
    ['CSV without a heading', lines((key, time) => `${iso(time)},${key}`), SECOND],
    ['CSV with dates in words', lines((key, time) => `"Mar ${1 + (time % 9)}, 2024 10:00",${key}`), SECOND],
    ['CSV with decimal commas', `Zeit;Artikel\n${lines((key, time) => `${time},5;${key}`)}`, ['--column', 'artikel']],
    [
      'CSV with quotes',
      `"note","Key"\n${lines((key, time) => `"a,\n""${time}""",${time % 3 ? key : `"${key}"`}`)}`,
      KEY,
    ],
    [
      'a spreadsheet',
      `\uFEFFsep=;\r\nKeys of May;;\r\n;;\r\nTime;Key;Size\r\n${lines((key, time) => `${time}; ${key} ;1\r`)};;\r\n`,
      KEY,
    ],
    ['files joined together', lines((key, time) => `${time % 100 ? '' : 'ts\tkey\n'}${time}\t${key}`), KEY],
    ["psql's output", ` id | key\n----+----\n${lines((key, time) => ` ${time} | ${key}`)}(300 rows)\n`, KEY],
    ['words', lines((key, time) => `Nov 14 app:   ${key} ${'and '.repeat(time % 4)}more`), ['--column', '4']],
    ['any delimiter', lines((key, time) => `${time} ::${key}`), [...SECOND, '--delimiter', '::']],
    ['keys with a space', lines((key) => key.replace(':', ' ')), ['--format', 'keys']],
    [
      'uri beside request_uri',
      `request_method,uri,request_uri\n${lines((key, time) => `${time % 2 ? 'GET' : 'head'},/,${key}\nPOST,/,x`)}`,
      ['--column', 'request_uri', '--where', 'request_method=GET, HEAD'],
    ],
    ['a #Fields heading', w3c, ['--column', '3', '--where', '2=GET']],
    [
      'any name for a write',
      lines((key) => `{"op":"hget","key":"${key}"}\n{"op":"hset","key":"${key}"}`),
      [...KEY, '--where', 'op=hget'],
    ],
    ['nested JSON', lines((uri) => JSON.stringify({ 'http.request': { uri } })), ['--column', 'http.request.uri']],
    ['JSON behind a time', lines((key, time) => `${iso(time)} {"key":"${key}"}`), [...KEY, '--format', 'json']],
    ['64-bit numbers', lines((key) => `{"key": 92233720368547758${key.slice(5).padStart(2, '0')}}`), KEY],
    ['NaN in another field', lines((key, time) => `{"ms":${time % 2 ? 'NaN' : '-1.5e3'},"key":"${key}"}`), KEY],
  ])('%s', async (_name, text, flags) => {
    const message = expect.stringMatching(/--column.*--where.*--format keys/);
    expect(await simulate(text)).toMatchObject({ code: 2, error: { message } });
    const result = await expectSameAsKeys(text, ...flags);
    expect(result.leftOut.reduce((sum, { lines }) => sum + lines, result.requests)).toBe(result.lines);
  });
});

test('an access log needs no flag, and a bad byte outside the key does no harm', async () => {
  const text = lines((key) => `${accessLine('GET', key)} "caf\xe9"\n${accessLine('POST', key)}`);
  const { leftOut } = await expectSameAsKeys(Buffer.from(text, 'latin1'));
  expect(leftOut).toEqual([{ reason: 'the method is POST', lines: 300, firstLine: 2 }]);
});

test('the output says what was counted, and what was left out', async () => {
  const input = ['ts,op,key\n1,get,a\n\n2,set,a\n3,get,a\n4,set,b\n5,get,\n'];
  const { stdout } = await ringway([...ARGS, ...KEY, '--where', 'op=get'], { input });
  const text = stdout.replace(/\s+/g, ' ');
  expect(text).toContain(
    "The keys are column 3 of a table that is separated by ',', from 6 lines. Left out: line 1 (the heading), " +
      "2 lines from line 4 on (op is 'set'), line 7 (it has no 'key'). Hit ratio over 2 requests",
  );
  expect(text).toContain('Not every line could be read, such as line 7');
});

test.each([
  ['op,key\nget,a\nset,a\n', KEY, /Every row counts as a read.*--where/],
  ['op,key\nget,a\nset,a\n', SECOND, /a heading or a comment counts as a row/],
  ['{"key":1}\n{"key":1}\n{"key', KEY, /line 3: it is not one JSON object/],
  ['a\nb c\na\n', [], /several fields, as line 2/],
  ['a\nb\n', [], /No request was a hit/],
])('%j with %j gets a note', async (text, flags, note) => {
  expect((await simulate(text, ...flags)).notes).toContainEqual(expect.stringMatching(note));
});

test.each([
  ['time,key\n1,a\n', ['--column', 'url'], /no heading has 'url'; the first line is 'time,key'/],
  ['time,key\n1,a\n', ['--column', '3'], /no keys in column 3/],
  ['key,key\n1,a\n', KEY, /columns 1 and 2/],
  ['1,5;a\n', SECOND, /both ',' and ';'. Give --delimiter/],
  ['time,key\n1,a\n2,a\n3,"b\n4,c\n', KEY, /line 4 .*quote that is never closed/],
  ['time,key\n1,a\n2,5,a\n3,5,a\n4,5,a\n', KEY, /most lines have no key.*do not match the heading/],
  ['op,key\nGET,a\n', [...KEY, '--where', 'op=read'], /no keys.*op is 'GET'/],
  [w3c, ['--column', 'cs-uri'], /give the columns by number/],
  ['12:00 {"key":"a"}\n', KEY, /--format json/],
  ['[\n  {\n    "key": "a"\n  }\n]\n', [...KEY, '--format', 'json'], /jq -c/],
  ['[{"key":"a","n":1},{"key":"b","n":2}]', [], /several fields/],
  ['OK\n1.5 [0 127.0.0.1:1] "set" "a" "1"\n', [], /no keys in the reads in Redis's MONITOR.*the command is SET/],
  ['a\n', ['--format', 'xml'], /The formats are/],
  ['a\n', ['--format', 'keys', '--column', '1'], /takes no --column/],
  ['a\n', ['--format', 'table'], /with --column/],
  ['a\n', [...KEY, '--where', 'op!=set'], /--where takes/],
  [Buffer.from('/Td6WFoAAATm1rRGBMAGAiEBFgA=', 'base64'), [], /Unpack any archive but gzip/],
])('trace %# is refused with its cause', async (text, flags, message) => {
  expect(await simulate(text, ...flags)).toMatchObject({ code: 2, error: { message: expect.stringMatching(message) } });
});

describe('what a real server logs gives the same hits as the keys that were read', () => {
  /** The log from its OK until `traffic` has ended. */
  async function capture(log, router, traffic) {
    let text = '';
    log.on('data', (chunk) => {
      text += chunk;
    });
    await once(log, 'data');
    await traffic();
    await router.get('~rw:end');
    await expect.poll(() => text).toMatch(/rw(:|%3A)end.*\n/);
    return text;
  }

  test("Redis's MONITOR, with fills, tags, batches and a value of megabytes", async () => {
    const { address } = await startNode('redis');
    const url = `redis://${address}`;
    const monitor = spawn('redis-cli', ['-u', url, 'monitor']);
    onTestFinished(() => monitor.kill());
    const router = await openRouter(url);
    const awkward = KEYS.map((key) => `é "${key}" \\`);
    const text = await capture(monitor.stdout, router, async () => {
      const cache = await openCache(url);
      for (const key of awkward.slice(0, 200)) await cache.getOrLoad(key, () => 1, { tags: ['t'] });
      await router.set('large', Buffer.alloc(900_000, 1));
      await router.set('larger', Buffer.alloc(900_000, 2));
      execFileSync('redis-cli', ['-u', url, 'MGET', ...awkward.slice(200)]);
    });
    expect(await expectSameAsKeys(text)).toMatchObject({ format: 'redis-monitor', notes: [] });
  });

  test.each([
    ['fetchers mutations', true, []],
    ['fetchers', false, [expect.stringContaining('watch fetchers mutations')]],
  ])("memcached's watch %s, where filling a miss is %s", async (what, fills, notes) => {
    const { address } = await startNode('memcached');
    const watcher = connect(Number(address.split(':')[1]), '127.0.0.1');
    onTestFinished(() => watcher.destroy());
    const router = await openRouter(`memcached://${address}`);
    watcher.write(`watch ${what}\r\n`);
    const text = await capture(watcher, router, async () => {
      for (const key of KEYS) if ((await router.get(key)) === undefined && fills) await router.set(key, 'value');
    });
    expect(await expectSameAsKeys(text)).toMatchObject({ format: 'memcached-watch', notes });
  });
});
