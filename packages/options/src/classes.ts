import { RingwayError } from '@ringway/contract';
import { aFunction, checked, readOptions } from './readers.ts';

/** A class, also one whose constructor is private. */
type Class<Instance> = { readonly prototype: Instance; readonly name: string };

/** How one class is stored. Without `encode` and `decode`, an instance's own fields are, and no constructor runs. */
// biome-ignore lint/suspicious/noExplicitAny: each class in a list has types of its own, which a record cannot infer.
export interface ClassOptions<Instance = any, Data = any> {
  /** The class itself. A subclass needs its own place in the list. */
  readonly class: Class<Instance>;
  /** Gives what to store for an instance: any value that can be cached. */
  readonly encode?: ((instance: Instance) => Data) | undefined;
  /** Makes an instance from what `encode` gave. */
  readonly decode?: ((data: Data) => Instance) | undefined;
}

/** The classes that come back whole, each under the name that is stored with it. */
export type Classes = Readonly<Record<string, ClassOptions | Class<unknown>>>;

export type ClassList = ReadonlyMap<string, ClassOptions<object, unknown>>;

const NO_CLASSES: ClassList = new Map();

/** The codec writes these without looking in the list. */
const PLAIN: unknown[] = [Object, Array, Date, Buffer];

const aClass = checked<Class<object>>(
  'a class other than Object, Array, Date and Buffer',
  (type) => typeof type === 'function' && Boolean((type as Class<object>).prototype) && !PLAIN.includes(type),
);

const aRecord = checked<Classes>(
  'an object that names each class, such as { Money: { class: Money } }, or false',
  (value) => typeof value === 'object' && !(Symbol.iterator in value),
);

export function classes(value: unknown, option: string): ClassList | false {
  if (value === false) return false;
  return new Map(Object.entries(aRecord(value, option)).map(([name, given]) => [name, readClass(given, name)]));
}

function readClass(given: unknown, name: string): ClassOptions<object, unknown> {
  const owner = `classes.${name}`;
  const readers = {
    class: (type: unknown) => type,
    encode: (encode: unknown) => aFunction<(instance: object) => unknown>(encode, `${owner}.encode`),
    decode: (decode: unknown) => aFunction<(data: unknown) => object>(decode, `${owner}.decode`),
  };
  const read = readOptions(readers, typeof given === 'function' ? { class: given } : given, owner);
  if (!read.encode !== !read.decode) throw new RingwayError('INVALID_OPTION', `${owner} needs both encode and decode`);
  return { ...read, class: aClass(read.class, `${owner}.class`) };
}

/** A namespace's or a call's classes add to those above it, unless they are `false`. */
export function addClasses(above: ClassList = NO_CLASSES, own?: ClassList | false): ClassList {
  if (own === undefined) return above;
  return own ? new Map([...above, ...own]) : NO_CLASSES;
}
