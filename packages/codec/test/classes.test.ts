import { ClassMismatch } from '@ringway/codec';
import { describe, expect, it } from 'vitest';
import { decode, encode, roundTrip } from './round-trip.ts';

class Money {
  constructor(cents, at) {
    this.cents = cents;
    this.at = at;
  }
  get dollars() {
    return this.cents / 100;
  }
  toJSON() {
    return `$${this.dollars}`;
  }
}

class Sealed {
  #content;
  constructor(content) {
    this.#content = content;
  }
  open() {
    return this.#content;
  }
}

const sealed = { class: Sealed, encode: (value) => value.open(), decode: (content) => new Sealed(content) };
const classes = { Money: { class: Money }, Sealed: sealed };

describe.each(['msgpack', 'json'])('as %s', (codec) => {
  it('a listed class comes back whole, also inside another, whatever its toJSON gives', () => {
    const money = new Money(250, new Date(5));
    const { rows, at } = roundTrip({ rows: [new Sealed([money, -0])], at: new Date(0) }, { codec, classes });
    expect(rows[0].open()).toStrictEqual([money, -0]);
    expect(rows[0].open()[0].dollars).toBe(2.5);
    expect(at).toEqual(codec === 'json' ? '1970-01-01T00:00:00.000Z' : new Date(0));
  });

  it.each([Map, Set, Error, Array, Date, Uint8Array])('so does a subclass of %o', (Base) => {
    class Own extends Base {
      status = 404;
      get isMissing() {
        return this.status === 404;
      }
    }
    const kept = roundTrip(new Own(), { codec, classes: { Own } });
    expect([kept instanceof Own, kept.isMissing]).toEqual([true, true]);
  });

  it.each([
    ['private fields', new Sealed(1)],
    ['a function', Object.assign(new Money(1), { format: () => {} })],
    ['a hidden field', Object.defineProperty(new Money(1), 'rate', { value: 2 })],
    ["the runtime's own state", new Intl.Locale('en')],
  ])('one with %s needs encode and decode', (_, value) => {
    expect(() => encode({ value }, { codec, classes: { Own: value.constructor } })).toThrow(
      /value\.value is an instance of .*give classes\.Own encode and decode/,
    );
  });

  it('a subclass that is not listed is refused', () => {
    class Refund extends Money {}
    expect(() => encode([new Refund(1)], { codec, classes })).toThrow(
      /value\[0\] is an instance of Refund, a subclass/,
    );
    expect(roundTrip(new Refund(1), { codec, classes: { ...classes, Refund } })).toBeInstanceOf(Refund);
  });

  it.each([
    ['without classes', new Money(1), undefined, classes],
    ['without one of them', 5, { Money }, classes],
    ['with an instance that the reader does not list', [new Sealed(1)], classes, { Money }],
    ['with an instance, for a reader with no classes', new Money(1), classes, undefined],
    ['before its class had an encode', new Money(1), { Money }, { Money: { ...sealed, class: Money } }],
  ])('what was written %s does not open', (_, value, written, read) => {
    expect(() => decode(encode(value, { codec, classes: written }), { classes: read })).toThrow(ClassMismatch);
  });

  it('a class that only the writer lists, and the order of the list, make no difference', () => {
    expect(decode(encode([1], { codec, classes }))).toEqual([1]);
    const payload = encode(new Money(1), { codec, classes: { Sealed: sealed, Money } });
    expect(decode(payload, { classes: { Money } })).toBeInstanceOf(Money);
  });
});

it('keeps instances in maps, sets and errors', () => {
  const money = new Money(1);
  const [map, set, error] = roundTrip(
    [new Map([[money, money]]), new Set([money]), new AggregateError([money], '', { cause: money })],
    { classes },
  );
  expect([...[...map][0], ...set, ...error.errors, error.cause]).toStrictEqual(Array(5).fill(money));
});

it('refuses an encode that gives the instance back, and a decode that gives none', () => {
  expect(() => encode(new Sealed(1), { classes: { Sealed: { ...sealed, encode: (same) => same } } })).toThrow(
    /circular/,
  );
  expect(() =>
    roundTrip(new Sealed(1), { classes: { Sealed: { ...sealed, decode: async () => new Sealed(1) } } }),
  ).toThrow('classes.Sealed.decode gave no instance');
});

it("leaves a value to the user's own codec", () => {
  expect(roundTrip(new Money(100), { classes, codec: { encode: JSON.stringify, decode: JSON.parse } })).toBe('$1');
});

it.each([
  [[Money], 'classes must be an object that names each class'],
  [{ Money: { class: undefined } }, 'classes.Money.class must be a class'],
  [{ Money: undefined }, 'classes.Money.class must be a class'],
  [{ Date }, 'classes.Date.class must be a class other than'],
  [{ Money: { class: Money, encode: String } }, 'classes.Money needs both encode and decode'],
  [{ Money: { class: Money, encoder: String } }, "'encoder' is not an option of classes.Money"],
])('refuses the list %o', (list, message) => {
  expect(() => encode(1, { classes: list })).toThrow(message);
});
