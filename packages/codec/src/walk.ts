import { quoteField } from '@ringway/contract';
import type { ClassList } from '@ringway/options';
import type { BuiltIn } from './built-ins.ts';
import { refusal } from './errors.ts';
import { describeClass, describeLoss, describeOpaque } from './hidden-content.ts';

/** A field's name, an index, or a place in a map or a set, which is only spelled out for a message. */
type Step = string | number | (() => string);

/** One of the handle's classes, and its place among them. */
export interface Listed {
  readonly name: string;
  readonly place: number;
  readonly prototype: object;
  readonly encode: ((instance: object) => unknown) | undefined;
}

const MAX_STEPS_SHOWN = 24;

/**
 * One pass over a value before it is encoded. It gives a copy that the codec writes without loss, or throws
 * `INVALID_VALUE` with the path to a part that cannot be kept.
 */
export abstract class Walk {
  readonly #path: Step[] = [];
  readonly #ancestors: object[] = [];
  readonly #classes: readonly Listed[];
  readonly #hasSchema: boolean;

  constructor(classes: ClassList, hasSchema: boolean) {
    this.#classes = Array.from(classes, ([name, { class: type, encode }], place) => ({
      name,
      place,
      prototype: type.prototype,
      encode,
    }));
    this.#hasSchema = hasSchema;
  }

  /** What to encode in place of `value`. */
  visit(value: unknown): unknown {
    if (typeof value !== 'object') return this.primitive(value);
    if (value === null) return value;
    if (this.#ancestors.includes(value)) this.refuse('circular: it leads back to an object that holds it');
    this.#ancestors.push(value);
    const prepared = this.object(value);
    this.#ancestors.pop();
    return prepared;
  }

  protected abstract object(value: object): unknown;

  protected primitive(value: unknown): unknown {
    if (typeof value === 'function' && hasToJson(value)) return this.visit(value.toJSON(''));
    return typeof value === 'function' || typeof value === 'symbol' ? this.refuse(`a ${typeof value}`) : value;
  }

  protected at(step: Step, value: unknown): unknown {
    this.#path.push(step);
    const prepared = this.visit(value);
    this.#path.pop();
    return prepared;
  }

  /** What `toJSON` gives; the object itself if it has none. */
  protected jsonOf(value: object): unknown {
    const step = this.#path.at(-1) ?? '';
    return hasToJson(value) ? value.toJSON(typeof step === 'function' ? '' : `${step}`) : value;
  }

  /** The object's class, if `classes` lists it. A subclass would come back as its parent, so it is refused. */
  protected listed(value: object): Listed | undefined {
    const prototype = Object.getPrototypeOf(value);
    const exact = this.#classes.findLast((listed) => listed.prototype === prototype);
    const parent =
      !exact && this.#classes.find((listed) => Object.prototype.isPrototypeOf.call(listed.prototype, value));
    return parent
      ? this.refuse(`${describeClass(value)}, a subclass of ${parent.name}; list it in \`classes\` too`)
      : exact;
  }

  /** Refuses an object that would not be whole without its class. Under a schema, its owner says what it needs. */
  protected checkInstance(value: object, builtIn: BuiltIn | undefined): void {
    const fault = (!builtIn && describeOpaque(value)) || (!this.#hasSchema && describeLoss(value, builtIn));
    if (fault) this.refuse(fault);
  }

  /** `what` continues the sentence "value.rows[2] is". */
  protected refuse(what: string): never {
    const steps = this.#path.map((step) => (typeof step === 'function' ? step() : quoteField(step)));
    if (steps.length > MAX_STEPS_SHOWN) steps.splice(MAX_STEPS_SHOWN / 2, steps.length - MAX_STEPS_SHOWN, '…');
    throw refusal(`${steps.length > 0 ? `value${steps.join('')}` : 'it'} is ${what}`);
  }
}

function hasToJson(value: object): value is { toJSON(key: string): unknown } {
  return typeof (value as { toJSON?: unknown }).toJSON === 'function';
}
