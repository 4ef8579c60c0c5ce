/** How a class reads a private field: as it is written, and as TypeScript and esbuild compile it for older targets. */
const PRIVATE_FIELD = /\.#[\p{ID_Start}_$]|__classPrivateField|__privateGet/u;

/**
 * Says what an instance is and what to do about it, if its own enumerable fields are not its content. A codec would
 * write such an object as `{}`, or as its inner workings.
 */
export function describeHiddenContent(value: object): string | undefined {
  const { then, next } = value as { then?: unknown; next?: unknown };
  if (typeof then === 'function') return 'a promise; await it first';
  if (Symbol.asyncIterator in value) return 'a stream or an async iterator; collect its content first';
  if (typeof next === 'function' && Symbol.iterator in value) return 'an iterator; spread it into an array first';
  for (const name in value) if (Object.hasOwn(value, name)) return undefined;
  if (!hasInnerState(value)) return undefined;
  return `${describeClass(value)}, whose content is not in its fields; cache that content, or give the class a toJSON()`;
}

/** Such as "an instance of Map". */
export function describeClass(value: object): string {
  const tag = (value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];
  const name = value.constructor?.name;
  return `an instance of ${(name !== 'Object' && name) || tag || 'a class'}`;
}

/** Tells an object that keeps its content elsewhere from a record that happens to have no field set. */
function hasInnerState(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return false;
  if (Symbol.toStringTag in value || Symbol.iterator in value || Reflect.ownKeys(value).length > 0) return true;
  for (let level = prototype; Object.getPrototypeOf(level) !== null; level = Object.getPrototypeOf(level)) {
    const members = Object.values(Object.getOwnPropertyDescriptors(level));
    if (members.some(({ get, value }) => get || (typeof value === 'function' && PRIVATE_FIELD.test(`${value}`)))) {
      return true;
    }
  }
  return false;
}
