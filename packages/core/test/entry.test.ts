import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Entry, Kind, storedBytes } from '../src/cache/entry/entry.ts';

const RUNS = { seed: 20_250_101, numRuns: 300 };
const time = fc.oneof(fc.double({ min: 0, max: 1e13, noNaN: true }), fc.constant(Infinity));
const uint32 = fc.integer({ min: 0, max: 2 ** 32 - 1 });
const token = fc.record({
  mark: fc.string({ unit: 'binary', minLength: 1, maxLength: 8 }),
  value: fc.uint8Array({ minLength: 12, maxLength: 12 }).map((bytes) => Buffer.from(bytes).toString('latin1')),
});
const anyFields = fc.record({
  kind: fc.constantFrom(...Object.values(Kind)),
  change: uint32,
  startedAt: time,
  freshUntil: time,
  staleUntil: time,
  expiresAt: time,
  leaseUntil: time,
  costMs: fc.nat(2 ** 31 - 1),
  tokens: fc.array(token, { maxLength: 4 }),
  payload: fc.record({ bytes: fc.uint8Array({ maxLength: 40 }), codec: fc.nat(255), compressed: fc.boolean() }),
});
const anyBytes = anyFields.map((fields) => Entry.create(fields).bytes);

it('reads back every field that was written, from the number of bytes that was predicted', () => {
  const roundTrip = fc.property(anyFields, ({ payload, ...fields }) => {
    const { bytes } = Entry.create({ payload, ...fields });
    const entry = Entry.parse(Buffer.from(bytes));
    for (const [name, value] of Object.entries(fields)) expect(entry[name], name).toEqual(value);
    expect({ bytes: new Uint8Array(entry.payload), codec: entry.codec, compressed: entry.compressed }).toEqual(payload);
    const marks = fields.tokens.map(({ mark }) => mark);
    expect(bytes).toHaveLength(storedBytes(marks, payload.bytes.length));
  });
  fc.assert(roundTrip, RUNS);
});

it('refuses an entry that is cut at any byte, or has a byte added', () => {
  const isRefusedUnlessWhole = (bytes) =>
    [...bytes.keys()].every((length) => Entry.parse(bytes.subarray(0, length)) === undefined) &&
    Entry.parse(Buffer.concat([bytes, Buffer.alloc(1)])) === undefined;
  fc.assert(fc.property(anyBytes, isRefusedUnlessWhole), RUNS);
});

it('refuses random bytes, also behind a valid start', () => {
  const start = fc.constantFrom('', 'c152010100010000', 'c152010100010100', 'c15201010001ffff');
  const noise = fc.uint8Array({ maxLength: 200, size: 'max' });
  const isRefused = (first, rest) => Entry.parse(Buffer.concat([Buffer.from(first, 'hex'), rest])) === undefined;
  fc.assert(fc.property(start, noise, isRefused), { ...RUNS, numRuns: 2000 });
});

it('reads a damaged entry within its bounds, or not at all', () => {
  const damage = fc.property(anyBytes, fc.nat(), fc.nat(255), (bytes, at, byte) => {
    bytes[at % bytes.length] = byte;
    const entry = Entry.parse(bytes);
    return entry === undefined || (entry.payloadStart >= 72 && entry.payloadStart <= bytes.length);
  });
  fc.assert(damage, { ...RUNS, numRuns: 2000 });
});

it.each([
  ['magic number', 0, 0xc0],
  ['format version', 2, 2],
  ['kind', 3, 0],
  ['kind', 3, 6],
])('refuses another %s (byte %d = %d)', (_, at, byte) => {
  const { bytes } = Entry.create({ kind: Kind.absent, change: 0, startedAt: 0, expiresAt: 1 });
  bytes[at] = byte;
  expect(Entry.parse(bytes)).toBeUndefined();
});

it('gives each write its own nonce, which only a renewal keeps', () => {
  const first = Entry.create({ kind: Kind.absent, change: 0, startedAt: 0, expiresAt: 1 });
  const nonces = Array.from({ length: 2000 }, () => first.revise({}).nonce);
  expect(new Set([first.nonce, ...nonces]).size).toBe(2001);
  expect(first.renew(5)).toMatchObject({ nonce: first.nonce, leaseUntil: 5 });
});
