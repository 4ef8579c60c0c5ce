import { runInNewContext } from 'node:vm';
import { transformSync } from 'esbuild';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { encode, roundTrip } from './round-trip.ts';

const HALF = '\ud83d';
const text = fc.string({ unit: fc.constantFrom('a', 'é', '😀', HALF, '\ude00', '\ufeff', '\ufffd'), size: 'medium' });
const number = fc.oneof(fc.constantFrom(0, -0, Number.NaN, Infinity, -Infinity), fc.double());

class User {
  status = 'blocked';
  get isBlocked() {
    return this.status === 'blocked';
  }
}

const ACCOUNT = 'class Account { id = 1; #balance = 5; balance() { return this.#balance } }; new Account()';

describe.each(['msgpack', 'json'])('as %s', (codec) => {
  it.each([
    ['a getter', () => new User(), 'isBlocked'],
    ["its parent's getter", () => new (class Admin extends User {})(), 'isBlocked'],
    ['a private field beside a public one', () => runInNewContext(ACCOUNT), 'its private fields'],
    [
      'a compiled private field',
      () => runInNewContext(transformSync(ACCOUNT, { target: 'es2020' }).code),
      'its private fields',
    ],
    ['data on its prototype', () => Object.assign(Object.create({ role: 'guest' }), { id: 1 }), 'role'],
    [
      'a hidden getter of its own',
      () => Object.defineProperty(Object.assign(new (class Row {})(), { id: 1 }), 'total', { get: () => 3 }),
      'total',
    ],
    ['a getter, which extends Array,', () => runInNewContext('new (class extends Array { get last() {} })()'), 'last'],
  ])('an instance with %s is refused, with its path and the remedy', (_, make, lost) => {
    const message = new RegExp(`value\\.rows\\[0\\] is an instance of .*would lose ${lost};.*\`classes\``);
    expect(() => encode({ rows: [make()] }, { codec })).toThrow(message);
  });

  it("a toJSON or a schema is its owner's choice", () => {
    class Shown extends User {
      toJSON() {
        return { isBlocked: this.isBlocked };
      }
    }
    expect(roundTrip(new Shown(), { codec })).toStrictEqual({ isBlocked: true });
    expect(roundTrip(new User(), { codec, schema: {} })).toStrictEqual({ status: 'blocked' });
  });

  it('private methods and static fields are no content', () => {
    class Row {
      static #made = 0;
      id = this.#next();
      #next() {
        return ++Row.#made;
      }
    }
    expect(roundTrip(new Row(), { codec })).toStrictEqual({ id: 1 });
  });

  it.each([
    ['a page of rows', () => Object.assign([1, 2], { total: 40 })],
    ['a match', () => /(?<b>b)/.exec('ab')],
    ['an array with as many holes as fields', () => Object.assign(new Array(1), { 1: 2, total: 40 })],
    ["another realm's array", () => runInNewContext('Object.assign([1], { total: 40 })')],
  ])('%s keeps its fields', (_, make) => {
    const { rows } = roundTrip({ rows: make() }, { codec });
    expect([Array.isArray(rows), rows.length]).toEqual([true, make().length]);
    expect({ ...rows }).toMatchObject({ ...make() });
  });

  it('any text and any number is kept, as a value and as a name', () => {
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 3 },
        text,
        number,
        fc.array(tie('tree'), { maxLength: 3 }),
        fc.array(fc.tuple(text, tie('tree')), { maxLength: 3 }).map(Object.fromEntries),
      ),
    }));
    const kept = fc.property(tree, (value) => void expect(roundTrip(value, { codec })).toStrictEqual(value));
    fc.assert(kept, { seed: 11, numRuns: 1000 });
  });
});

it("under json, a value with NaN in it still has JSON's types", () => {
  const value = { at: new Date(0), bytes: Buffer.of(1), gone: undefined, list: [undefined], url: new URL('x:y') };
  const expected = JSON.parse(JSON.stringify(value));
  expect(roundTrip({ ...value, rate: Number.NaN }, { codec: 'json' })).toStrictEqual({ ...expected, rate: Number.NaN });
  expect(Buffer.from(encode(value, { codec: 'json' }).bytes).toString()).toBe(JSON.stringify(value));
});

describe('as msgpack', () => {
  it('any value of the built-in classes is kept', () => {
    const kinds = { withBigInt: true, withDate: true, withMap: true, withSet: true, withTypedArray: true };
    const kept = fc.property(fc.anything({ ...kinds, key: text }), (value) => {
      expect(roundTrip([value])).toStrictEqual([value]);
    });
    fc.assert(kept, { seed: 12, numRuns: 2000 });
  });

  it('half a surrogate pair is kept in a map, a set, an error and a pattern', () => {
    const value = {
      map: new Map([
        [HALF, -0],
        ['\ude00', 2],
      ]),
      set: new Set([HALF, '\ufffd']),
      error: new Error(HALF, { cause: HALF }),
      pattern: new RegExp(HALF, 'g'),
    };
    const kept = roundTrip(value);
    expect(kept).toStrictEqual(value);
    expect([kept.error.message, kept.error.cause, Object.keys(kept.error)]).toEqual([HALF, HALF, []]);
  });

  it.each(['new Date(5)', '/x/', 'new ArrayBuffer(1)', 'new DataView(new ArrayBuffer(1))', 'new Float32Array([NaN])'])(
    '%s keeps its fields',
    (code) => {
      const value = Object.assign(new Function(`return ${code}`)(), { unit: 'm' });
      const [kept] = roundTrip([value]);
      expect([kept.constructor, kept.unit]).toEqual([value.constructor, 'm']);
    },
  );

  it.each(['Map', 'Set', 'Error', 'Date', 'Int8Array'])('a subclass of %s with a getter is refused', (base) => {
    const value = new Function(`return new (class extends ${base} { get status() { return 404 } })()`)();
    expect(() => encode([value])).toThrow(/value\[0\] is .*would lose status/);
  });

  it("Node's own errors are kept", () => {
    for (const fail of [() => Buffer.alloc(-1), () => new URL('nowhere'), () => process.chdir('/no/such/folder')]) {
      expect.soft(fail).toThrow(expect.toSatisfy((error) => error.code && roundTrip(error).code === error.code));
    }
  });

  it("shared parts that explode are refused also in an array's fields", () => {
    let value = [];
    for (let depth = 0; depth < 40; depth++) value = Object.assign([], { left: value, right: value });
    expect(() => encode(value)).toThrow(expect.objectContaining({ code: 'VALUE_TOO_LARGE' }));
  });
});
