import type { ClassList } from '@ringway/options';
import { C1 } from 'msgpackr';
import { ClassMismatch, unreadable } from './errors.ts';

/**
 * A wrapper stands for something that msgpackr cannot write. It is an array that starts with `C1`, the one byte that
 * MessagePack leaves unused and msgpackr passes through. An extension would do too, but all users of msgpackr in a
 * process share their extensions' numbers. The numbers here are stored.
 */
export const Wrap = { fields: 0, typedArray: 1, text: 2, negativeZero: 3, regExp: 4, instance: 5, encoded: 6 } as const;

/** What follows `C1`. An instance names its class by its place in the payload's list. */
export type Wrapper =
  | [typeof Wrap.fields, base: unknown, fields: Map<unknown, unknown>]
  | [typeof Wrap.typedArray, name: string, bytes: Buffer]
  | [typeof Wrap.text, utf16: Buffer]
  | [typeof Wrap.negativeZero]
  | [typeof Wrap.regExp, source: unknown, flags: string]
  | [typeof Wrap.instance | typeof Wrap.encoded, place: number, data: unknown];

export function wrap(wrapper: Wrapper): unknown[] {
  return [C1, ...wrapper];
}

/** Replaces each wrapper in a value that was just decoded, which it may change. */
export class Unwrapper {
  readonly #written: readonly string[];
  readonly #classes: ClassList;

  /** `written` names the writer's classes, and `classes` are the reader's. */
  constructor(written: readonly string[], classes: ClassList) {
    this.#written = written;
    this.#classes = classes;
  }

  unwrap(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    switch (Object.getPrototypeOf(value)) {
      case Array.prototype: {
        const items = value as unknown[];
        return items[0] === C1 ? this.#open(items.slice(1) as Wrapper) : items.map(this.unwrap, this);
      }
      case Map.prototype:
        return new Map(
          Array.from(value as Map<unknown, unknown>, (pair) => [this.unwrap(pair[0]), this.unwrap(pair[1])]),
        );
      case Set.prototype:
        return new Set(Array.from(value as Set<unknown>, this.unwrap, this));
      case Object.prototype:
        return this.#unwrapFields(value, Object.keys(value));
      default:
        return value instanceof Error ? this.#unwrapFields(value, ['cause', 'errors']) : value;
    }
  }

  #unwrapFields(value: object, names: readonly string[]): object {
    const fields = value as Record<string, unknown>;
    for (const name of names)
      if (typeof fields[name] === 'object') Reflect.set(fields, name, this.unwrap(fields[name]));
    return value;
  }

  #open(wrapper: Wrapper): unknown {
    switch (wrapper[0]) {
      case Wrap.fields:
        return this.#withFields(this.unwrap(wrapper[1]) as object, wrapper[2]);
      case Wrap.typedArray:
        return typedArray(wrapper[1], wrapper[2]);
      case Wrap.text:
        return Buffer.from(wrapper[1]).toString('utf16le');
      case Wrap.negativeZero:
        return -0;
      case Wrap.regExp:
        return new RegExp(this.unwrap(wrapper[1]) as string, wrapper[2]);
      case Wrap.instance:
      case Wrap.encoded:
        return this.#instance(this.#written[wrapper[1]] as string, wrapper[0] === Wrap.encoded, wrapper[2]);
      default:
        throw unreadable('it holds a type that a later release wrote');
    }
  }

  /** An assignment to `__proto__` would change the prototype. An error's `message` stays out of its fields. */
  #withFields(base: object, fields: Map<unknown, unknown>): object {
    for (const [key, item] of fields) {
      const name = this.unwrap(key) as string;
      const enumerable = Object.getOwnPropertyDescriptor(base, name)?.enumerable ?? true;
      Object.defineProperty(base, name, { value: this.unwrap(item), writable: true, enumerable, configurable: true });
    }
    return base;
  }

  #instance(name: string, encoded: boolean, data: unknown): object {
    const listed = this.#classes.get(name);
    if (!listed) throw new ClassMismatch(`it holds a ${name}, which \`classes\` does not list`);
    if (encoded !== Boolean(listed.decode)) throw new ClassMismatch(`it holds a ${name} in another form`);
    const { prototype } = listed.class;
    if (!listed.decode) return Object.setPrototypeOf(this.unwrap(data), prototype);
    const instance = listed.decode(this.unwrap(data));
    if (Object.prototype.isPrototypeOf.call(prototype, instance)) return instance;
    throw unreadable(`classes.${name}.decode gave no instance of its class`);
  }
}

function typedArray(name: string, bytes: Buffer): ArrayBufferView {
  const TypedArray = Reflect.get(globalThis, name);
  if (!TypedArray?.BYTES_PER_ELEMENT) throw unreadable('it holds a typed array that this version of Node lacks');
  return new TypedArray(new Uint8Array(bytes).buffer);
}
