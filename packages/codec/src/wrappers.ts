import { C1 } from 'msgpackr';

/**
 * A wrapper stands for something that msgpackr cannot write. It is an array that starts with `C1`, the one byte that
 * MessagePack leaves unused and msgpackr passes through. An extension would do too, but all users of msgpackr in a
 * process share their extensions' numbers. The numbers here are stored.
 */
const FIELDS = 0;
const TYPED_ARRAY = 1;

type Wrapper = [unknown, typeof FIELDS, object, Map<string, unknown>] | [unknown, typeof TYPED_ARRAY, string, Buffer];

/** Stands for `base` with these fields on it. */
export function wrapFields(base: object, fields: Map<string, unknown>): Wrapper {
  return [C1, FIELDS, base, fields];
}

/** Stands for a typed array of the built-in class `name`. */
export function wrapTypedArray(name: string, { buffer, byteOffset, byteLength }: ArrayBufferView): Wrapper {
  return [C1, TYPED_ARRAY, name, Buffer.from(buffer, byteOffset, byteLength)];
}

/** Replaces each wrapper in a value that was just decoded, which it may change. */
export function unwrap(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  switch (Object.getPrototypeOf(value)) {
    case Array.prototype:
      return (value as unknown[])[0] === C1 ? open(value as Wrapper) : (value as unknown[]).map(unwrap);
    case Map.prototype:
      return new Map(Array.from(value as Map<unknown, unknown>, ([key, item]) => [unwrap(key), unwrap(item)]));
    case Set.prototype:
      return new Set(Array.from(value as Set<unknown>, unwrap));
    case Object.prototype:
      return unwrapFields(value, Object.keys(value));
    default:
      return value instanceof Error ? unwrapFields(value, ['cause', 'errors']) : value;
  }
}

function unwrapFields(value: object, names: readonly string[]): object {
  const fields = value as Record<string, unknown>;
  for (const name of names) if (typeof fields[name] === 'object') Reflect.set(fields, name, unwrap(fields[name]));
  return value;
}

function open(wrapper: Wrapper): unknown {
  if (wrapper[1] === FIELDS) {
    const base = unwrap(wrapper[2]) as object;
    // An assignment to `__proto__` would change the prototype.
    for (const [name, item] of wrapper[3]) {
      Object.defineProperty(base, name, { value: unwrap(item), writable: true, enumerable: true, configurable: true });
    }
    return base;
  }
  if (wrapper[1] !== TYPED_ARRAY) throw new Error('it holds a type that a later release wrote');
  const [, , name, bytes] = wrapper;
  const TypedArray = Reflect.get(globalThis, name);
  if (!TypedArray?.BYTES_PER_ELEMENT) throw new Error('it holds a typed array that this version of Node lacks');
  return new TypedArray(new Uint8Array(bytes).buffer);
}
