import { expect, onTestFinished, test } from 'vitest';
import { newKey, PATIENT } from '../integration/support/clients.ts';
import { KINDS, shareFleets } from '../integration/support/servers.ts';
import { current, release } from './versions.ts';

const servers = shareFleets(1);
const classes = { URL: { class: URL, encode: String, decode: (text) => new URL(text) } };
const HALF = '\ud83d';

const UNKNOWN_TO_IT = [
  [{ link: new URL('https://shop.example/') }, { classes }],
  [
    { link: new URL('https://shop.example/'), long: 'x'.repeat(20_000) },
    { classes, codec: 'json' },
  ],
  [[HALF, 'x'.repeat(5000)], { chunkBytes: 1024 }],
  [{ [HALF]: 1 }],
  [new Error(HALF)],
  [-0],
  [-0, { codec: 'json' }],
];

test.each(KINDS)('on $name, the release takes new forms for misses, and its load replaces them', async (kind) => {
  const writer = await current.openCache(servers.url(kind));
  const reader = await release.load('ringway').createCache(servers.url(kind), PATIENT);
  onTestFinished(async () => void (await reader.close()));
  const codes = new Set();
  reader.on('error', ({ code }) => codes.add(code));
  for (const [value, options] of UNKNOWN_TO_IT) {
    const key = newKey();
    await writer.set(key, value, options);
    expect(await writer.get(key, options)).toStrictEqual(value);
    expect(await reader.get(key)).toBeUndefined();
    expect(await reader.getOrLoad(key, () => 'loaded')).toBe('loaded');
    expect([await writer.get(key), await writer.get(key, { classes })]).toEqual(['loaded', undefined]);
  }
  expect([...codes]).toEqual(['UNREADABLE_ENTRY']);
});

test.each(KINDS)('on $name, the release reads whole what its own forms can hold', async (kind) => {
  const [writer, reader] = await Promise.all([current, release].map((side) => side.openCache(servers.url(kind))));
  for (const [value, options] of [
    [Object.assign([1], { total: 2 })],
    [Object.assign([Number.NaN, Infinity], { total: 2 }), { codec: 'json' }],
    [Object.assign(new Date(5), { zone: 'UTC' })],
    [Object.assign(Float32Array.of(1), { shape: [1] })],
    [[HALF], { codec: 'json' }],
  ]) {
    const key = newKey();
    await writer.set(key, value, options);
    const read = await reader.get(key);
    expect([read, { ...read }]).toStrictEqual([value, { ...value }]);
  }
});
