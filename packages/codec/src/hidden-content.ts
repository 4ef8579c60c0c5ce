import type { BuiltIn } from './built-ins.ts';

/** A use of a private member that is no call; and one as TypeScript, esbuild, SWC and Babel compile it. */
const PRIVATE_USE = /\.(#[\p{ID_Continue}$]+)(?![\p{ID_Continue}$]|\s*\()/gu;
const COMPILED_PRIVATE_USE = /_class_?private_?field|__privateGet/i;

/** The codec reads these from an error, whether they are fields or getters. */
const READ_FROM_ERRORS = ['name', 'message', 'cause', 'stack', 'code', 'errors'];

/** What the instances of a class have besides their own fields. */
interface Traits {
  readonly privateFields: boolean;
  /** Whether it is or extends a class of the runtime, which keeps state where no script can see it. */
  readonly native: boolean;
  /** The names of its getters, and of the data on its prototypes. */
  readonly inherited: readonly string[];
}

const traitsByPrototype = new WeakMap<object, Traits>();

/** Says what an object is and what to do about it, if its own enumerable fields hold none of its content. */
export function describeOpaque(value: object): string | undefined {
  const { then, next } = value as { then?: unknown; next?: unknown };
  if (typeof then === 'function') return 'a promise; await it first';
  if (Symbol.asyncIterator in value) return 'a stream or an async iterator; collect its content first';
  if (typeof next === 'function' && Symbol.iterator in value) return 'an iterator; spread it into an array first';
  if (!isOpaque(value)) return undefined;
  return `${describeClass(value)}, whose content is not in its fields; cache that content, or give the class encode and decode in \`classes\``;
}

/** Says what an instance would lose without its class, and what to do about it. Lost methods fail loudly, and pass. */
export function describeLoss(value: object, builtIn: BuiltIn | undefined): string | undefined {
  const { privateFields, inherited } = traitsOf(value);
  if (privateFields) {
    return `${describeClass(value)}, which would lose its private fields; give the class encode and decode in \`classes\`, or a toJSON()`;
  }
  const lost = [...inherited.filter((name) => !Object.hasOwn(value, name)), ...(builtIn ? [] : hiddenGetters(value))];
  const name = lost.find((name) => builtIn !== 'Error' || !READ_FROM_ERRORS.includes(name));
  return (
    name && `${describeClass(value)}, which would lose ${name}; list the class in \`classes\`, or give it a toJSON()`
  );
}

/** Whether its own enumerable fields and its prototype make the whole of an instance. */
export function isMadeOfFields(value: object, builtIn: BuiltIn | undefined): boolean {
  const { privateFields, native } = traitsOf(value);
  if (builtIn) return !privateFields;
  const data = Object.values(value).filter((field) => typeof field !== 'function');
  return !privateFields && !native && !isOpaque(value) && data.length === Reflect.ownKeys(value).length;
}

/** Such as "an instance of Map". */
export function describeClass(value: object): string {
  const tag = (value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];
  const name = value.constructor?.name;
  return `an instance of ${(name !== 'Object' && name) || tag || 'a class'}`;
}

/** Tells an object that keeps its content elsewhere from a record that happens to have no field set. */
function isOpaque(value: object): boolean {
  for (const name in value) if (Object.hasOwn(value, name)) return false;
  if (levelsOf(value).length === 0) return false;
  if (Symbol.toStringTag in value || Symbol.iterator in value || Reflect.ownKeys(value).length > 0) return true;
  const { privateFields, inherited } = traitsOf(value);
  return privateFields || inherited.length > 0;
}

function hiddenGetters(value: object): string[] {
  const names = Object.getOwnPropertyNames(value);
  if (names.length === Object.keys(value).length) return [];
  return names.filter((name) => {
    const { get, enumerable } = Object.getOwnPropertyDescriptor(value, name) ?? {};
    return get && !enumerable;
  });
}

function traitsOf(value: object): Traits {
  const prototype = Object.getPrototypeOf(value) ?? Object.prototype;
  const known = traitsByPrototype.get(prototype);
  if (known) return known;
  const levels = levelsOf(value);
  const written = levels.filter((level) => !isNative(level));
  const members = written.flatMap((level) => Object.entries(Object.getOwnPropertyDescriptors(level)));
  const code = members.flatMap(([, { get, value }]) => [get, value]).filter((each) => typeof each === 'function');
  const traits = {
    privateFields: usesPrivateFields(code.join('\n')),
    native: written.length < levels.length,
    inherited: members.filter(([name, member]) => name !== 'constructor' && givesData(member)).map(([name]) => name),
  };
  traitsByPrototype.set(prototype, traits);
  return traits;
}

/** An object's prototypes, short of the `Object.prototype` of its realm. */
function levelsOf(value: object): object[] {
  const level = Object.getPrototypeOf(value);
  return level && Object.getPrototypeOf(level) ? [level, ...levelsOf(level)] : [];
}

/** Node writes `DOMException` in JavaScript. */
function isNative(level: object): boolean {
  const type = Object.getOwnPropertyDescriptor(level, 'constructor')?.value;
  return typeof type === 'function' && (type.name === 'DOMException' || /\[native code]\s*}\s*$/.test(`${type}`));
}

function givesData({ get, value, enumerable }: PropertyDescriptor): boolean {
  return Boolean(get || (enumerable && value !== undefined && typeof value !== 'function'));
}

/** Private methods and static fields hold nothing of an instance. */
function usesPrivateFields(source: string): boolean {
  const shared = new Set(
    source.match(/(?<=\bstatic\s*)#[\p{ID_Continue}$]+|#[\p{ID_Continue}$]+(?=\s*\([^()]*\)\s*\{)/gu),
  );
  return (
    COMPILED_PRIVATE_USE.test(source) ||
    [...source.matchAll(PRIVATE_USE)].some(([, name]) => !shared.has(name as string))
  );
}
