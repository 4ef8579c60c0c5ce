import { isDeepStrictEqual, types } from 'node:util';
import { hasApplicationExtension } from './application-extensions.ts';
import { type BuiltIn, builtInOf, fieldsOfArray } from './built-ins.ts';
import { describeClass, isMadeOfFields } from './hidden-content.ts';
import { type Listed, Walk } from './walk.ts';
import { Wrap, type Wrapper, wrap } from './wrappers.ts';

/** msgpackr knows a typed array by `instanceof` this. Under Jest, only `Uint8Array` and `Buffer` pass. */
const TypedArray = Object.getPrototypeOf(Uint8Array);
const PACKED_ARRAYS = /^(?:(?:Int|Uint)(?:8|16|32)|Uint8Clamped|Float(?:32|64)|Big(?:Int|Uint)64)Array$/;
/** What msgpackr writes of an error, or leaves out on purpose. */
const ERROR_PARTS = ['name', 'message', 'cause', 'stack'];

type Fields = readonly (readonly [string, unknown])[];

/** Prepares a value for msgpackr, which knows the built-in classes only as this realm has them. */
export class MsgpackWalk extends Walk {
  /** The highest number of a wrapper in the prepared value, or -1 if it holds none. */
  highestWrapper = -1;
  /** Saves asking msgpackr again for each row of a list. */
  readonly #unextended = new Set<object | null>([null]);

  /** msgpackr writes `-0` as 0, and UTF-8 has no bytes for half a surrogate pair. */
  protected override primitive(value: unknown): unknown {
    if (typeof value === 'string')
      return value.isWellFormed() ? value : this.#wrap(Wrap.text, Buffer.from(value, 'utf16le'));
    return Object.is(value, -0) ? this.#wrap(Wrap.negativeZero) : super.primitive(value);
  }

  protected object(value: object): unknown {
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Object.prototype) return this.#record(value);
    if (prototype === Buffer.prototype) return value;
    const builtIn = builtInOf(value);
    if (prototype === Array.prototype || prototype === Date.prototype) return this.#content(value, builtIn);
    const listed = this.listed(value);
    if (listed) return this.#instance(value, builtIn, listed);
    if (!this.#unextended.has(prototype) && hasApplicationExtension(prototype)) return value;
    this.#unextended.add(prototype);
    const json = ignoresToJson(value, builtIn) ? value : this.jsonOf(value);
    if (json !== value) return this.visit(json);
    if (types.isBoxedPrimitive(value)) return this.primitive(value.valueOf());
    if (!Buffer.isBuffer(value)) this.checkInstance(value, builtIn);
    return this.#content(value, builtIn);
  }

  #instance(value: object, builtIn: BuiltIn | undefined, { name, place, encode }: Listed): unknown {
    if (encode) return this.#wrap(Wrap.encoded, place, this.visit(encode(value)));
    if (!isMadeOfFields(value, builtIn)) {
      this.refuse(
        `${describeClass(value)}, which is more than its public data; give classes.${name} encode and decode`,
      );
    }
    return this.#wrap(Wrap.instance, place, this.#content(value, builtIn));
  }

  /** An object as its built-in class, or else as a plain one, with its own fields. */
  #content(value: object, builtIn: BuiltIn | undefined): unknown {
    switch (builtIn) {
      case undefined:
        return this.#record(value);
      case 'Array':
        return this.#withFields(this.#items(value as unknown[]), fieldsOfArray(value as unknown[]));
      case 'Error':
        return this.#error(value as AggregateError);
      case 'view':
        return this.#view(value as ArrayBufferView);
      default:
        return this.#withFields(this.#bare(value, builtIn), Object.entries(value));
    }
  }

  #bare(value: object, builtIn: 'Map' | 'Set' | 'Date' | 'RegExp' | 'ArrayBuffer'): unknown {
    switch (builtIn) {
      case 'Map':
        return this.#map(value as Map<unknown, unknown>);
      case 'Set':
        return new Set(Array.from(value as Set<unknown>, (item, index) => this.at(() => `.values()[${index}]`, item)));
      case 'Date':
        return new Date((value as Date).getTime());
      case 'RegExp': {
        const { source, flags } = value as RegExp;
        return source.isWellFormed() ? new RegExp(source, flags) : this.#wrap(Wrap.regExp, this.visit(source), flags);
      }
      case 'ArrayBuffer':
        return value.constructor === ArrayBuffer ? value : new Uint8Array(value as ArrayBuffer).slice().buffer;
    }
  }

  /** msgpackr renames a field `__proto__`, and calls a field `toJSON` unless the object's `constructor` is `Object`. */
  #record(value: object): unknown {
    const fields = Object.entries(value);
    const needsWrapper = ([name, item]: Fields[number]): boolean =>
      name === '__proto__' ||
      !name.isWellFormed() ||
      (name === 'toJSON' && Boolean(item) && Object.hasOwn(value, 'constructor'));
    if (fields.some(needsWrapper)) return this.#withFields({}, fields);
    const copy: Record<string, unknown> = {};
    for (const [name, item] of fields) copy[name] = this.at(name, item);
    return copy;
  }

  #items(items: readonly unknown[]): unknown[] {
    const copy: unknown[] = [];
    for (let index = 0; index < items.length; index++) copy.push(this.at(index, items[index]));
    return copy;
  }

  #map(map: Map<unknown, unknown>): Map<unknown, unknown> {
    const copy = new Map<unknown, unknown>();
    for (const [key, item] of map) {
      const index = copy.size;
      copy.set(
        this.at(() => `.keys()[${index}]`, key),
        this.at(() => `.values()[${index}]`, item),
      );
    }
    return copy;
  }

  #error(error: AggregateError): unknown {
    const { name, message, errors, code } = error as AggregateError & { code?: unknown };
    const options = { cause: this.at('cause', error.cause) };
    const isAggregate = name === 'AggregateError' && Array.isArray(errors);
    const copy = isAggregate
      ? new AggregateError(this.at('errors', [...errors]) as unknown[], message, options)
      : Object.assign(new Error(message, options), { name });
    // A subclass of AggregateError does not list its errors among its fields, nor a DOMException its code.
    const all = { ...(errors && { errors }), ...(code !== undefined && { code }), ...(error as object) };
    const fields = Object.entries(all).filter(
      ([field]) => !ERROR_PARTS.includes(field) && !(isAggregate && field === 'errors'),
    );
    const illFormed = Object.entries({ name, message }).filter(([, text]) => !`${text}`.isWellFormed());
    return this.#withFields(copy, [...illFormed, ...fields]);
  }

  #view(view: ArrayBufferView): unknown {
    const { buffer, byteOffset, byteLength } = view;
    if (types.isDataView(view))
      return this.#withFields(new DataView(buffer, byteOffset, byteLength), Object.entries(view));
    const bytes = Buffer.from(buffer, byteOffset, byteLength);
    if (Buffer.isBuffer(view)) return bytes;
    const name = Reflect.get(TypedArray.prototype, Symbol.toStringTag, view) as string;
    const isPacked = view instanceof TypedArray && view.constructor.name === name && PACKED_ARRAYS.test(name);
    return this.#withFields(isPacked ? view : this.#wrap(Wrap.typedArray, name, bytes), fieldsOfTypedArray(view, name));
  }

  #withFields(base: unknown, fields: Fields): unknown {
    if (fields.length === 0) return base;
    return this.#wrap(
      Wrap.fields,
      base,
      new Map(fields.map(([name, item]) => [this.visit(name), this.at(name, item)])),
    );
  }

  #wrap(...wrapper: Wrapper): unknown {
    this.highestWrapper = Math.max(this.highestWrapper, wrapper[0]);
    return wrap(wrapper);
  }
}

/** The `toJSON` of a built-in class, its own or one that some library has put there, is meant for JSON only. */
function ignoresToJson(value: object, builtIn: BuiltIn | undefined): boolean {
  if (builtIn === 'Date') return !(value instanceof Date) || value.toJSON === Date.prototype.toJSON;
  const type = value.constructor;
  return (
    builtIn === 'view' || type === Map || type === Set || type === Error || type === RegExp || type === ArrayBuffer
  );
}

/** Listing the fields lists every index too. Comparing with a bare view of the same memory says whether there are any. */
function fieldsOfTypedArray(view: ArrayBufferView, name: string): Fields {
  const Bare = Reflect.get(globalThis, name);
  const length = view.byteLength / Bare.BYTES_PER_ELEMENT;
  const bare = Object.setPrototypeOf(new Bare(view.buffer, view.byteOffset, length), Object.getPrototypeOf(view));
  if (isDeepStrictEqual(view, bare)) return [];
  return Object.keys(view)
    .slice(length)
    .map((field) => [field, Reflect.get(view, field)]);
}
