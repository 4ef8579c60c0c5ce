import { decodeValue } from '@ringway/codec';
import fc from 'fast-check';
import { addExtension } from 'msgpackr';
import { expect, it } from 'vitest';
import { decode, encode, roundTrip } from './round-trip.ts';

/** More than it takes for a shape to be learnt and compiled. */
const OFTEN = Array.from({ length: 40 }, (_, number) => number);

it('gives any object back the same, however often its shape has been read', () => {
  const objects = fc.object({ withDate: true, withMap: true, withBigInt: true, withTypedArray: true, maxKeys: 20 });
  fc.assert(
    fc.property(objects, (value) => {
      const payload = encode(value);
      const first = decode(payload);
      for (const _ of OFTEN) expect(decode(payload)).toStrictEqual(first);
    }),
    { seed: 7, numRuns: 150 },
  );
});

it('tells apart more shapes than it has room for', () => {
  for (let shape = 0; shape < 600; shape++) {
    const value = { [`field${shape}`]: shape };
    const payload = encode(value);
    for (const _ of OFTEN) expect(decode(payload)).toEqual(value);
  }
});

it('keeps the names of a shape that a value defines anew', () => {
  const parts = Array.from({ length: 70 }, (_, number) => ({ [`f${number}`]: 1 }));
  for (const _ of OFTEN) expect(roundTrip({ parts })).toEqual({ parts });
  expect(roundTrip({ parts: [{ parts: 1 }] })).toEqual({ parts: [{ parts: 1 }] });
});

it("gives an application's extension bytes of its own to keep", () => {
  class Id {
    constructor(bytes) {
      this.bytes = bytes;
    }
  }
  addExtension({ Class: Id, type: 21, pack: ({ bytes }) => bytes, unpack: (bytes) => new Id(bytes) });
  const rows = OFTEN.map((number) => ({ id: new Id(Buffer.alloc(12, number)), blob: Buffer.alloc(3, number) }));
  expect(rows.map((row) => roundTrip(row))).toEqual(rows);

  const payload = encode([rows[1]]);
  const stored = { ...payload, bytes: Buffer.from(payload.bytes), payloadStart: 0 };
  const read = () => decodeValue(stored, { codec: 'msgpack', classes: new Map() });
  read()[0].id.bytes.fill(9);
  expect(read()).toEqual([rows[1]]);
});

it('lets an extension decode another value in the middle of one', () => {
  class Link {}
  const inner = encode({ to: 'a page with a long name' });
  addExtension({ Class: Link, type: 22, pack: () => Buffer.of(1), unpack: () => decode(inner) });
  for (const number of OFTEN) {
    expect(roundTrip({ link: new Link(), number })).toEqual({ link: { to: 'a page with a long name' }, number });
  }
});

it('refuses a value of a known shape that is cut short', () => {
  const payload = encode({ first: 'some text', second: 1.5 });
  for (const _ of OFTEN) decode(payload);
  for (let length = 0; length < payload.bytes.length; length++) {
    expect(() => decode({ ...payload, bytes: payload.bytes.subarray(0, length) })).toThrow();
  }
});
