import { Readable } from 'node:stream';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { addExtension, Packr } from 'msgpackr';
import { describe, expect, it } from 'vitest';
import { createRig } from './rig.ts';

const [MESSAGEPACK, WITH_WRAPPERS] = [1, 3];

async function roundTrip(value, options = {}) {
  const { open, entry } = createRig();
  const cache = await open(options);
  await cache.set('k', value);
  return { value: await cache.get('k'), codec: (await entry('k')).codec };
}

async function refusalOf(value, codec) {
  const { open, holders } = createRig();
  const cache = await open({ codec });
  const error = await cache.getOrLoad('k', () => ({ rows: [0, { body: value }] })).catch((error) => error);
  expect(error).toMatchObject({ code: 'INVALID_VALUE' });
  expect(await holders('k')).toEqual([]);
  return error.message;
}

const TYPED_ARRAYS = Object.getOwnPropertyNames(globalThis).filter(
  (name) => /\d\w*Array$/.test(name) && globalThis[name].BYTES_PER_ELEMENT,
);
const numbersFor = (name) => (name.startsWith('Big') ? '[1n, 2n, 3n]' : '[1, 2, 3]');
const here = (code) => new Function(`return ${code}`)();

describe('a value of another realm', () => {
  it.each([
    'new Map([[{ id: 1 }, new Set([new Date(5)])]])',
    '[{ at: new Date(1735689600123), pattern: /a+/gi }]',
    'new Uint8Array([1, 2]).buffer',
    'new DataView(new Uint8Array([1, 2, 3]).buffer, 1)',
    'new RangeError("far", { cause: new Map([[1, 2]]) })',
    'new AggregateError([new TypeError("one")], "all")',
  ])('is stored as one of this realm is: %s', async (code) => {
    const [foreign, local] = [await roundTrip(runInNewContext(code)), await roundTrip(here(code))];
    expect(foreign).toStrictEqual(local);
    expect(foreign).toEqual({ value: here(code), codec: MESSAGEPACK });
  });

  it('is refused at once if its shared parts would explode', async () => {
    const value = runInNewContext('let m = 1; for (let i = 0; i < 40; i++) m = new Map([[1, m], [2, m]]); m');
    await expect(roundTrip(value)).rejects.toMatchObject({ code: 'VALUE_TOO_LARGE' });
  });

  it("may come out of a user's codec", async () => {
    const codec = { encode: () => runInNewContext('new Uint8Array([7])'), decode: (bytes) => bytes[0] };
    expect((await roundTrip('x', { codec })).value).toBe(7);
  });
});

it.each(TYPED_ARRAYS)('keeps a %s of this realm, of another, and of a subclass', async (name) => {
  const code = `new ${name}(${numbersFor(name)}).subarray(1)`;
  const subclass = here(`new (class Vector extends ${name} {})(${numbersFor(name)}).subarray(1)`);
  for (const value of [here(code), runInNewContext(code), subclass]) {
    expect((await roundTrip({ value })).value).toStrictEqual({ value: here(code) });
  }
});

describe('a subclass', () => {
  class Index extends Map {}
  class Labelled extends Set {
    label = new Date(1);
  }
  class Day extends Date {}

  it.each([
    ['Map', new Index([['a', 1]]), new Map([['a', 1]]), MESSAGEPACK],
    ['Date', new Day(5), new Date(5), MESSAGEPACK],
    ['Set, with its fields', new Labelled([1]), Object.assign(new Set([1]), { label: new Date(1) }), WITH_WRAPPERS],
  ])('comes back as a %s', async (_, value, expected, codec) => {
    const kept = await roundTrip(value);
    expect(kept).toStrictEqual({ value: expected, codec });
    expect({ ...kept.value }).toEqual({ ...expected });
  });

  it.each([Map, Set, Date, Error, Object])('of %o is written through its own toJSON, once', async (Base) => {
    let calls = 0;
    class Custom extends Base {
      toJSON() {
        return { calls: ++calls, inner: new Index([[1, 2]]) };
      }
    }
    expect((await roundTrip([new Custom()])).value).toStrictEqual([{ calls: 1, inner: new Map([[1, 2]]) }]);
  });
});

describe.each([{}, { compressAbove: 0, local: true }])('an error, with %o,', (options) => {
  class HttpError extends Error {
    name = 'HttpError';
    code = 'E_GONE';
    status = 410;
    body = 'x'.repeat(500);
  }

  it('keeps its fields, wherever it is', async () => {
    const error = new HttpError('gone');
    const { value } = await roundTrip(
      [
        error,
        new Map([[error, error]]),
        new Set([error]),
        new Error('outer', { cause: error }),
        new AggregateError([error]),
        new (class extends AggregateError {
          name = 'Several';
        })([error]),
        { error },
      ],
      options,
    );
    const [first, map, set, outer, aggregate, several, record] = value;
    const found = [first, ...[...map][0], ...set, outer.cause, ...aggregate.errors, ...several.errors, record.error];
    expect(found).toHaveLength(8);
    for (const kept of found) {
      expect(kept).toBeInstanceOf(Error);
      expect({ ...kept, message: kept.message }).toEqual({ ...error, message: 'gone' });
    }
  });

  it('keeps the code of a DOMException', async () => {
    const { value } = await roundTrip(AbortSignal.abort().reason, options);
    expect([value.name, value.code]).toEqual(['AbortError', 20]);
  });
});

describe.each(['msgpack', 'json'])('as %s', (codec) => {
  it.each([
    '{"constructor":"x","toJSON":"y"}',
    '{"toJSON":1,"hasOwnProperty":2,"then":3}',
    '[{"__proto__":{"admin":true},"a":{"constructor":null,"toJSON":{"__proto__":1}}}]',
  ])('the JSON %s is kept', async (text) => {
    const { value } = await roundTrip(JSON.parse(text), { codec });
    expect(JSON.stringify(value)).toBe(text);
    expect(value[0]?.admin).toBeUndefined();
  });

  it('any JSON is kept, whatever its names', async () => {
    const cache = await createRig().open({ codec });
    const name = fc.constantFrom('__proto__', 'constructor', 'toJSON', 'hasOwnProperty', 'then', 'length', 'a');
    const { json } = fc.letrec((tie) => ({
      json: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(null, 0, 1, '', 'x', true),
        fc.array(tie('json'), { maxLength: 3 }),
        fc.array(fc.tuple(name, tie('json')), { maxLength: 4 }).map(Object.fromEntries),
      ),
    }));
    const kept = fc.asyncProperty(json, async (value) => {
      await cache.set('k', [value]);
      expect(JSON.stringify(await cache.get('k'))).toBe(JSON.stringify([value]));
    });
    await fc.assert(kept, { seed: 4, numRuns: 500 });
  });

  class Money {
    #cents = 5;
    format() {
      return `${this.#cents}`;
    }
  }
  const circular = { parent: {} };
  circular.parent.child = circular;

  it.each([
    ['a Response', () => new Response('x'), ' is an instance of Response'],
    ['Headers', () => new Headers({ a: 'b' }), ' is an instance of Headers'],
    ['URLSearchParams', () => new URLSearchParams('a=b'), ' is an instance of URLSearchParams'],
    ['a Blob', () => new Blob(['x']), ' is an instance of Blob'],
    ['a WeakMap', () => new WeakMap(), ' is an instance of WeakMap'],
    ['a class with only private fields', () => new Money(), ' is an instance of Money'],
    ['an iterator', () => new Map([[1, 2]]).values(), ' is an iterator'],
    ['a generator', () => (function* () {})(), ' is an iterator'],
    ['a stream', () => Readable.from(['x']), ' is a stream'],
    ['an array of promises', () => [1, Promise.resolve(2)], '[1] is a promise; await it first'],
    ["another realm's promise", () => runInNewContext('Promise.resolve()'), ' is a promise'],
    ['a function', () => ({ 'on click': () => {} }), '[…] is a function'],
    ['a symbol', () => Symbol('s'), ' is a symbol'],
    ['a cycle', () => circular, '.parent.child is circular'],
    ['what a toJSON gives', () => Object.create({ toJSON: () => ({ p: Promise.resolve() }) }), '.p is a promise'],
    ['a promise after many rows', () => [...Array.from({ length: 5000 }, () => ({})), Promise.resolve()], '[5000] is'],
  ])('%s is refused, with its path', async (_, make, ending) => {
    expect(await refusalOf(make(), codec)).toContain(`value.rows[1].body${ending}`);
  });

  it('an instance is kept as its fields or its toJSON, and the original is not changed', async () => {
    class Row {
      id = 1;
      link = new URL('https://shop.example/');
      count = Object(3);
    }
    class Blank {
      describe() {}
    }
    const row = Object.freeze(new Row());
    const { value } = await roundTrip(Object.freeze([row, new Blank(), Object.create(null)]), { codec });
    expect(value).toStrictEqual([{ id: 1, link: 'https://shop.example/', count: 3 }, {}, {}]);
  });
});

it.each([
  [new Map([['run', () => {}]]), '.values()[0] is a function'],
  [new Map([[Symbol('s'), 1]]), '.keys()[0] is a symbol'],
  [new Set([1, Promise.resolve()]), '.values()[1] is a promise'],
  [Object.assign(new Error('x'), { response: new Response() }), '.response is an instance of Response'],
])('names the place inside a map, a set or an error: %#', async (value, ending) => {
  expect(await refusalOf(value, 'msgpack')).toContain(`value.rows[1].body${ending}`);
});

it.each(['new Map([[1, 2]])', 'new Set([1])', 'new Error("x")', '/x/', 'new ArrayBuffer(1)', 'new Int8Array(1)', '1n'])(
  'refuses %s as JSON, and names the codec that keeps it',
  async (code) => {
    for (const value of [here(code), runInNewContext(code)]) {
      expect(await refusalOf(value, 'json')).toMatch(/value\.rows\[1\]\.body is .*use the codec 'msgpack'/);
    }
  },
);

describe("the application's own msgpackr", () => {
  it('decides for the classes that it has an extension for, even one added late', async () => {
    class Sealed extends Map {
      #secret;
      constructor(secret) {
        super();
        this.#secret = secret;
      }
      toJSON() {
        return this.#secret;
      }
    }
    expect((await roundTrip(new Sealed('s'))).value).toBe('s');
    addExtension({ Class: Sealed, type: 12, write: (sealed) => sealed.toJSON(), read: (secret) => new Sealed(secret) });
    const { value } = await roundTrip([new Sealed('s'), Object.assign(new Error(), { code: 1 })]);
    expect([value[0] instanceof Sealed, value[0].toJSON(), value[1].code]).toEqual([true, 's', 1]);
  });

  it('writes what it would write without Ringway', async () => {
    const error = Object.assign(new Error('x'), { code: 1 });
    await roundTrip(error);
    expect(new Packr({ moreTypes: true }).pack(error).toString('hex')).toBe('d4650093a54572726f72a178d40000');
  });
});

it('stores wrappers as the format says', async () => {
  const { open, entry } = createRig();
  const cache = await open();
  await cache.set('k', [Object.assign(new Error('x'), { code: 1 }), runInNewContext('new Int8Array([7])')]);
  const error = '94 c1 00 d46500 93 a54572726f72 a178 d40000 81 a4636f6465 01';
  const typedArray = '94 c1 01 a9496e74384172726179 c40107';
  expect((await entry('k')).payload.toString('hex')).toBe(`92 ${error} ${typedArray}`.replaceAll(' ', ''));
});
