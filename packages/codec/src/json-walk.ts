import { builtInOf } from './built-ins.ts';
import { describeClass } from './hidden-content.ts';
import { Walk } from './walk.ts';

const REMEDY = "which JSON cannot hold; convert it, or use the codec 'msgpack'";

/** Prepares a value for `JSON.stringify`, which would drop a function and write a `Map` as `{}`. */
export class JsonWalk extends Walk {
  protected override primitive(value: unknown): unknown {
    if (typeof value === 'bigint' && !('toJSON' in BigInt.prototype)) this.refuse(`a BigInt, ${REMEDY}`);
    return super.primitive(value);
  }

  protected object(value: object): unknown {
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Date.prototype || prototype === Buffer.prototype) return value;
    const json = this.jsonOf(value);
    if (json !== value) return this.visit(json);
    if (Array.isArray(value)) return this.items(value);
    if (prototype === Object.prototype) return this.fields(value);
    return builtInOf(value) ? this.refuse(`${describeClass(value)}, ${REMEDY}`) : this.instance(value);
  }
}
