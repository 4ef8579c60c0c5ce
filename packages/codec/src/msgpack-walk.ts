import { inspect, types } from 'node:util';
import { hasApplicationExtension } from './application-extensions.ts';
import { builtInOf } from './built-ins.ts';
import { Walk } from './walk.ts';
import { wrapFields, wrapTypedArray } from './wrappers.ts';

/** msgpackr knows a typed array by `instanceof` this. Under Jest, only `Uint8Array` and `Buffer` pass. */
const TypedArray = Object.getPrototypeOf(Uint8Array);
const PACKED_ARRAYS = /^(?:(?:Int|Uint)(?:8|16|32)|Uint8Clamped|Float(?:32|64)|Big(?:Int|Uint)64)Array$/;
/** What msgpackr writes of an error, or leaves out on purpose. */
const ERROR_PARTS = ['name', 'message', 'cause', 'stack'];

/** Prepares a value for msgpackr, which knows the built-in classes only as this realm has them. */
export class MsgpackWalk extends Walk {
  /** Whether the prepared value holds a wrapper. */
  wrapped = false;
  /** Saves asking msgpackr again for each row of a list. */
  readonly #unextended = new Set<object | null>([null]);

  protected object(value: object): unknown {
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Object.prototype) return this.#record(this.fields(value));
    if (prototype === Array.prototype) return this.items(value as unknown[]);
    if (prototype === Date.prototype || prototype === Buffer.prototype) return value;
    if (!this.#unextended.has(prototype) && hasApplicationExtension(prototype)) return value;
    this.#unextended.add(prototype);
    if (Array.isArray(value)) return this.items(value);

    const builtIn = builtInOf(value);
    if (builtIn === 'view') return this.#view(value as ArrayBufferView);
    if (builtIn === 'Date' && !overridesToJson(value as Date)) return new Date((value as Date).getTime());
    const json = isOfBuiltInClass(value) ? value : this.jsonOf(value);
    if (json !== value) return this.visit(json);
    switch (builtIn) {
      case 'Map':
        return this.#withFields(this.#map(value as Map<unknown, unknown>), value);
      case 'Set':
        return this.#withFields(this.#set(value as Set<unknown>), value);
      case 'Error':
        return this.#error(value as AggregateError);
      case 'RegExp':
        return new RegExp((value as RegExp).source, (value as RegExp).flags);
      case 'ArrayBuffer':
        return value instanceof ArrayBuffer ? value : new Uint8Array(value as ArrayBuffer).slice().buffer;
      default:
        return this.#record(this.instance(value));
    }
  }

  /** msgpackr renames a field `__proto__`, and calls a field `toJSON` unless the object's `constructor` is `Object`. */
  #record(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    const { toJSON } = value as { toJSON?: unknown };
    const wouldBeCalled = toJSON && typeof toJSON !== 'function' && value.constructor !== Object;
    if (!wouldBeCalled && !Object.hasOwn(value, '__proto__')) return value;
    this.wrapped = true;
    return wrapFields({}, new Map(Object.entries(value)));
  }

  #map(map: Map<unknown, unknown>): Map<unknown, unknown> {
    const copy = new Map<unknown, unknown>();
    for (const [key, item] of map) {
      const index = copy.size;
      const place = (): string => `.get(${inspect(key, { depth: -1, maxStringLength: 80 })})`;
      copy.set(
        this.at(() => `.keys()[${index}]`, key),
        this.at(place, item),
      );
    }
    return copy;
  }

  #set(set: Set<unknown>): Set<unknown> {
    return new Set(Array.from(set, (item, index) => this.at(() => `.values()[${index}]`, item)));
  }

  #error(error: AggregateError): unknown {
    const { name, message, errors } = error;
    const options = { cause: this.at('cause', error.cause) };
    if (name === 'AggregateError' && Array.isArray(errors)) {
      const copy = new AggregateError(this.at('errors', errors) as unknown[], message, options);
      return this.#withFields(copy, error, [...ERROR_PARTS, 'errors']);
    }
    // A subclass of AggregateError does not list its errors among its fields, nor a DOMException its code.
    const { code } = error as { code?: unknown };
    const fields = { ...(errors && { errors }), ...(code !== undefined && { code }), ...(error as object) };
    return this.#withFields(Object.assign(new Error(message, options), { name }), fields, ERROR_PARTS);
  }

  #view(view: ArrayBufferView): unknown {
    const { buffer, byteOffset, byteLength } = view;
    if (Buffer.isBuffer(view)) return Buffer.from(buffer, byteOffset, byteLength);
    if (types.isDataView(view)) return new DataView(buffer, byteOffset, byteLength);
    const name = Reflect.get(TypedArray.prototype, Symbol.toStringTag, view) as string;
    if (view instanceof TypedArray && view.constructor.name === name && PACKED_ARRAYS.test(name)) return view;
    this.wrapped = true;
    return wrapTypedArray(name, view);
  }

  #withFields(base: object, source: object, except: readonly string[] = []): unknown {
    const fields = Object.entries(source).filter(([name]) => !except.includes(name));
    if (fields.length === 0) return base;
    this.wrapped = true;
    return wrapFields(base, new Map(fields.map(([name, item]) => [name, this.at(name, item)])));
  }
}

function overridesToJson(date: Date): boolean {
  return date instanceof Date && date.toJSON !== Date.prototype.toJSON;
}

/** A `toJSON` that some library has put on a built-in class is meant for JSON only. */
function isOfBuiltInClass({ constructor: type }: object): boolean {
  return type === Map || type === Set || type === Error || type === RegExp || type === ArrayBuffer;
}
