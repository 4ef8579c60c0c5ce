// Deployed fleets hold these bytes. A change that needs this file edited needs a new format version instead.
import { inflateRawSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { createRig, heldLoader, watch } from './rig.ts';

const NONCE = '0102030405060708090a0b0c';
const TOKEN = 'f0f1f2f3f4f5f6f7f8f9fafb';
const NEVER = '000000000000f07f';
const ZERO = '0000000000000000';
/** The rig's start, and that many milliseconds later. */
const AT = {
  0: '0000c097f2417942',
  1000: '0080fe97f2417942',
  3000: '00807b98f2417942',
  8000: '0000b499f2417942',
};
const ONE_SECOND = `${AT[0]} ${AT[1000]} ${AT[1000]} ${AT[1000]} ${ZERO}`;

const hex = (spaced) => spaced.replace(/\s/g, '');
const plant = (rig, key, spaced) => rig.node('a').put(key, Buffer.from(hex(spaced), 'hex'), Infinity, 'always');

/** What the node holds, with its random nonce replaced. */
async function stored(rig, key) {
  const { bytes } = await rig.node('a').get(key);
  return bytes.toString('hex', 0, 8) + NONCE + bytes.toString('hex', 20);
}

describe('an entry', () => {
  const reversed = { encode: (text) => Buffer.from(text).reverse(), decode: (bytes) => bytes.reverse().toString() };

  // Magic, version, kind, flags, codec, tokens; nonce; change; five times; cost; the payload's length; payload.
  describe.each([
    ['msgpack', 'hi', {}, `c152 01 01 00 01 0000 ${NONCE} 00000000 ${ONE_SECOND} 00000000 03000000 a26869`],
    ['JSON', [1], { codec: 'json' }, `c152 01 01 00 02 0000 ${NONCE} 00000000 ${ONE_SECOND} 00000000 03000000 5b315d`],
    [
      "a user's codec",
      'hi',
      { codec: reversed },
      `c152 01 01 00 ff 0000 ${NONCE} 00000000 ${ONE_SECOND} 00000000 02000000 6968`,
    ],
    ['absence', undefined, {}, `c152 01 02 00 00 0000 ${NONCE} 00000000 ${ONE_SECOND} 00000000 00000000`],
    [
      'stale windows',
      true,
      { staleFor: 2000, staleIfError: Infinity },
      `c152 01 01 00 01 0000 ${NONCE} 00000000 ${AT[0]} ${AT[1000]} ${AT[3000]} ${NEVER} ${ZERO} 00000000 01000000 c3`,
    ],
  ])('with %s', (_, value, options, bytes) => {
    it('is written as these bytes', async () => {
      const rig = createRig();
      await (await rig.open({ ttl: 1000, ...options })).getOrLoad('k', () => value);
      expect(await stored(rig, 'k')).toBe(hex(bytes));
    });

    it('is read from these bytes', async () => {
      const rig = createRig();
      await plant(rig, 'k', bytes);
      expect(await (await rig.open(options)).getOrLoad('k', () => 'a miss')).toEqual(value);
    });
  });

  it('records what its load cost', async () => {
    const rig = createRig();
    await (await rig.open({ ttl: 500 })).getOrLoad('k', () => rig.clock.advance(500).then(() => true));
    expect(await stored(rig, 'k')).toBe(
      hex(`c152 01 01 00 01 0000 ${NONCE} 00000000 ${ONE_SECOND} f4010000 01000000 c3`),
    );
  });

  it('is compressed as raw DEFLATE', async () => {
    const rig = createRig();
    const cache = await rig.open({ codec: 'json', compressAbove: 100 });
    await plant(rig, 'read', `c152 01 01 01 02 0000 ${NONCE} 00000000 ${ONE_SECOND} 00000000 07000000 534a1c26400900`);
    expect(await cache.get('read')).toBe('a'.repeat(200));
    await cache.set('written', 'a'.repeat(200));
    const { bytes } = await rig.node('a').get('written');
    expect(bytes.toString('hex', 0, 8)).toBe(hex('c152 01 01 01 02 0000'));
    expect(inflateRawSync(bytes.subarray(72)).toString()).toBe(`"${'a'.repeat(200)}"`);
  });

  it.each([
    [{ id: 7, name: 'Zoë' }, 'd4724092a26964a46e616d6507a45a6fc3ab'],
    [[{ a: 1 }, { a: 2 }], '92d4724091a161014002'],
    [[undefined, null], '92d40000c0'],
    [1.5, 'cb3ff8000000000000'],
    [5n, 'd30000000000000005'],
    [2n ** 64n, 'd84200000000000000010000000000000000'],
    [new Date('2025-01-01Z'), 'd6ff67748580'],
    [new Map([[1, 'a']]), '8101a161'],
    [new Set([1]), 'd473009101'],
    [/a/g, 'd4780092a161a167'],
    [Buffer.from([1, 2]), 'c4020102'],
    [new Uint16Array([1, 2]), 'c705740401000200'],
  ])('holds %o as the MessagePack %s', async (value, payload) => {
    const rig = createRig();
    const cache = await rig.open({ ttl: 1000 });
    const length = `${(payload.length / 2).toString(16).padStart(2, '0')}000000`;
    const bytes = `c152 01 01 00 01 0000 ${NONCE} 00000000 ${ONE_SECOND} 00000000 ${length} ${payload}`;
    await plant(rig, 'read', bytes);
    await cache.set('written', value);
    expect(await cache.get('read')).toStrictEqual(value);
    expect(await stored(rig, 'written')).toBe(hex(bytes));
  });
});

describe('a lease', () => {
  const PLACEHOLDER = `c152 01 03 00 00 0000 ${NONCE} 00000000 ${AT[0]} ${ZERO} ${ZERO} ${ZERO} ${AT[3000]} 00000000 00000000`;
  const stale = (flags, leaseUntil) =>
    `c152 01 01 ${flags} 01 0000 ${NONCE} 00000000 ${AT[0]} ${AT[0]} ${AT[0]} ${NEVER} ${leaseUntil} 00000000 01000000 c3`;

  it('on an empty key is written as a placeholder, kept for twice its length', async () => {
    const rig = createRig();
    watch((await rig.open()).getOrLoad('k', heldLoader()));
    await rig.settle();
    expect(await stored(rig, 'k')).toBe(hex(PLACEHOLDER));
    expect(rig.requests({ op: 'put' })).toMatchObject([{ ttlMs: 6000 }]);
  });

  it('on a value is written into its header, and so is the pause after a failure', async () => {
    const rig = createRig();
    await plant(rig, 'k', stale('00', ZERO));
    const load = heldLoader();
    watch((await rig.open()).getOrLoad('k', load));
    await rig.settle();
    expect(await stored(rig, 'k')).toBe(hex(stale('00', AT[3000])));
    load.calls[0].reject('no');
    await rig.settle();
    expect(await stored(rig, 'k')).toBe(hex(stale('02', AT[1000])));
  });

  it.each([
    ['a placeholder', PLACEHOLDER, { pending: true }],
    ['a leased value', stale('00', AT[3000]), { pending: true }],
    ['a paused value', stale('02', AT[3000]), { value: true }],
  ])('is read from %s', async (_, bytes, expected) => {
    const rig = createRig();
    await plant(rig, 'k', bytes);
    const read = watch((await rig.open()).getOrLoad('k', () => 'loaded'));
    await rig.clock.advance(2999);
    expect(read).toEqual(expected);
  });
});

describe('a tag', () => {
  const mark = (token) =>
    `c152 01 04 00 00 0000 ${NONCE} 00000000 ${AT[0]} ${AT[8000]} ${AT[8000]} ${AT[8000]} ${ZERO} 00000000 0c000000 ${token}`;
  // The token of the mark `t:é`, and then the value.
  const tagged = (token) =>
    `c152 01 01 00 01 0100 ${NONCE} 00000000 ${ONE_SECOND} 00000000 01000000 0400 743ac3a9 ${token} c3`;

  it('is written as a mark, whose token the entry repeats', async () => {
    const rig = createRig();
    await (await rig.open({ ttl: 1000 })).getOrLoad('k', () => true, { tags: 'é' });
    const token = (await stored(rig, '~rw:t:é')).slice(-24);
    expect(await stored(rig, '~rw:t:é')).toBe(hex(mark(token)));
    expect(await stored(rig, 'k')).toBe(hex(tagged(token)));
  });

  it('is read as current only while the tokens are equal', async () => {
    const rig = createRig();
    const cache = await rig.open();
    await plant(rig, 'k', tagged(TOKEN));
    await plant(rig, '~rw:t:é', mark(TOKEN));
    expect(await cache.get('k')).toBe(true);
    await plant(rig, '~rw:t:é', mark(TOKEN.replace('fb', 'fc')));
    expect(await cache.get('k')).toBeUndefined();
  });
});

describe('stored keys', () => {
  const nested = (cache, options) => cache.namespace('a b/é').namespace('c:d', options);

  it.each([
    ['user:1 é', (cache) => cache.delete('user:1 é')],
    ['~rw:k:~rw:t:x', (cache) => cache.delete('~rw:t:x')],
    ['~rw:n:users:~rw:1', (cache) => cache.namespace('users').delete('~rw:1')],
    ['~rw:n:a%20b%2F%C3%A9/c%3Ad:e f', (cache) => nested(cache).delete('e f')],
    ['~rw:t:a b:é', (cache) => nested(cache).invalidateTags('a b:é')],
    ['~rw:c:', (cache) => cache.clear()],
    ['~rw:c:a%20b%2F%C3%A9/c%3Ad', (cache) => nested(cache, { clearable: true }).clear()],
    ['~rw:f::53', (cache) => cache.filter.add('alice')],
    ['~rw:f:a%20b%2F%C3%A9/c%3Ad:53', (cache) => nested(cache, { filter: { capacity: 1 } }).filter.add('alice')],
  ])('include %s', async (key, act) => {
    const rig = createRig();
    await act(await rig.open({ clearable: true, filter: { capacity: 1 } }));
    expect(rig.log.map((request) => request.key)).toEqual([key]);
  });
});

// The blocks and bits were worked out from the formula in docs/formats.md, apart from this code.
describe.each([
  ['alice', 53, [48, 64, 255, 392, 817, 833, 910]],
  ['42', 471, [328, 489, 490, 654, 691, 732, 815]],
  ['商品:7', 894, [93, 134, 143, 366, 466, 539, 786]],
])('the filter block of %s', (key, index, positions) => {
  const blockKey = `~rw:f::${index}`;

  /** Ready, 7 hashes, 1 key, a capacity of 100,000, the rebuild's id, and 129 bytes of bits. */
  function block(set, rebuild = TOKEN) {
    const bits = Buffer.alloc(129);
    for (const position of set) bits[Math.floor(position / 8)] |= 2 ** (position % 8);
    const header = `c152 01 05 00 00 0000 ${NONCE} 00000000 ${AT[0]} ${NEVER} ${NEVER} ${NEVER} ${ZERO} 00000000 97000000`;
    return `${header} 01 07 01000000 a0860100 ${rebuild} ${bits.toString('hex')}`;
  }

  it('is written as these bytes', async () => {
    const rig = createRig();
    await (await rig.open({ filter: { capacity: 100_000 } })).filter.rebuild(() => [key]);
    const written = await stored(rig, blockKey);
    expect(written).toBe(hex(block(positions, written.slice(2 * 82, 2 * 94))));
  });

  it('is read as holding the key only with all its bits, whatever size the reader expects', async () => {
    const rig = createRig();
    const cache = await rig.open({ filter: { capacity: 5, errorRate: 0.2 } });
    for (const missing of positions) {
      await plant(rig, blockKey, block(positions.filter((position) => position !== missing)));
      expect(await cache.getOrLoad(key, () => 'row')).toBeUndefined();
    }
    await plant(rig, blockKey, block(positions));
    expect(await cache.getOrLoad(key, () => 'row')).toBe('row');
  });
});

it('a fixed fleet reads an entry whatever change it is stamped with', async () => {
  const rig = createRig();
  const stamped = `c152 01 01 00 01 0000 ${NONCE} 5eb6f8a4 ${ONE_SECOND} 00000000 01000000 c3`;
  await rig.node('a').put('k', Buffer.from(hex(stamped), 'hex'), Infinity, 'always');
  expect(await (await rig.open({ coordinate: false })).get('k')).toBe(true);
});
