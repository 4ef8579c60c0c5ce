import { types } from 'node:util';
import { builtInOf, fieldsOfArray } from './built-ins.ts';
import { describeClass } from './hidden-content.ts';
import { isJsonNumber } from './screen.ts';
import { Walk } from './walk.ts';

const REMEDY = "which JSON cannot hold; convert it, or use the codec 'msgpack'";

/** Reduces a value to JSON's types. `JSON.stringify` alone would drop a function and write a `Map` as `{}`. */
export class JsonWalk extends Walk {
  /** False once the result holds what JSON text would lose: `NaN`, `-0`, an array's field or a listed class. */
  fitsText = true;

  protected override primitive(value: unknown): unknown {
    if (typeof value === 'number' && !isJsonNumber(value)) this.fitsText = false;
    if (typeof value !== 'bigint') return super.primitive(value);
    return 'toJSON' in BigInt.prototype ? this.visit(this.jsonOf(Object(value))) : this.refuse(`a BigInt, ${REMEDY}`);
  }

  protected object(value: object): unknown {
    if (this.listed(value)) {
      this.fitsText = false;
      return value;
    }
    const json = this.jsonOf(value);
    if (json !== value) return this.visit(json);
    if (Object.getPrototypeOf(value) === Object.prototype) return this.#record(Object.entries(value));
    if (types.isBoxedPrimitive(value)) return this.primitive(value.valueOf());
    const builtIn = builtInOf(value);
    if (builtIn && builtIn !== 'Array') this.refuse(`${describeClass(value)}, ${REMEDY}`);
    this.checkInstance(value, builtIn);
    return Array.isArray(value) ? this.#array(value) : this.#record(Object.entries(value));
  }

  #record(fields: readonly [string, unknown][]): object {
    const prepared = fields.map(([name, item]) => [name, this.at(name, item)]);
    return Object.fromEntries(prepared.filter(([, item]) => item !== undefined));
  }

  #array(items: readonly unknown[]): unknown[] {
    const copy = Array.from(items, (item, index) => this.at(index, item) ?? null);
    const fields = fieldsOfArray(items);
    if (fields.length === 0) return copy;
    this.fitsText = false;
    return Object.defineProperties(copy, Object.getOwnPropertyDescriptors(this.#record(fields)));
  }
}
