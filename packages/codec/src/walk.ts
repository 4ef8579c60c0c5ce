import { types } from 'node:util';
import { describeHiddenContent } from './hidden-content.ts';

/** A field's name, an index, or a place in a map or a set, which is only spelled out for a message. */
type Step = string | number | (() => string);

const IDENTIFIER = /^[\p{ID_Start}_$][\p{ID_Continue}$]{0,79}$/u;
const MAX_STEPS_SHOWN = 24;

/**
 * One pass over a value before it is encoded. It gives the value back, with a copy in place of each part that the codec
 * would get wrong, or throws a `TypeError` with the path to a part that cannot be kept.
 */
export abstract class Walk {
  readonly #path: Step[] = [];
  readonly #ancestors: object[] = [];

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

  protected items(items: readonly unknown[]): readonly unknown[] {
    let copy: unknown[] | undefined;
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      const prepared = this.at(index, item);
      if (Object.is(prepared, item)) continue;
      copy ??= Array.from(items);
      copy[index] = prepared;
    }
    return copy ?? items;
  }

  /** The object itself if none of its fields changes, and otherwise a plain one. */
  protected fields(value: object): object {
    let copy: Record<string, unknown> | undefined;
    for (const name of Object.keys(value)) {
      const item = (value as Record<string, unknown>)[name];
      const prepared = this.at(name, item);
      if (Object.is(prepared, item)) continue;
      copy ??= Object.fromEntries(Object.entries(value));
      copy[name] = prepared;
    }
    return copy ?? value;
  }

  /** What `toJSON` gives; the object itself if it has none. */
  protected jsonOf(value: object): unknown {
    const step = this.#path.at(-1) ?? '';
    return hasToJson(value) ? value.toJSON(typeof step === 'function' ? '' : `${step}`) : value;
  }

  /** An object of a class that the codec knows nothing about. */
  protected instance(value: object): unknown {
    if (types.isBoxedPrimitive(value)) return this.primitive(value.valueOf());
    const hidden = describeHiddenContent(value);
    return hidden === undefined ? this.fields(value) : this.refuse(hidden);
  }

  /** `what` continues the sentence "value.rows[2] is". */
  protected refuse(what: string): never {
    const steps = this.#path.map(spell);
    if (steps.length > MAX_STEPS_SHOWN) steps.splice(MAX_STEPS_SHOWN / 2, steps.length - MAX_STEPS_SHOWN, '…');
    throw new TypeError(`${steps.length > 0 ? `value${steps.join('')}` : 'it'} is ${what}`);
  }
}

function hasToJson(value: object): value is { toJSON(key: string): unknown } {
  return typeof (value as { toJSON?: unknown }).toJSON === 'function';
}

function spell(step: Step): string {
  if (typeof step === 'function') return step();
  if (typeof step === 'number') return `[${step}]`;
  return IDENTIFIER.test(step) ? `.${step}` : `[${JSON.stringify(step.slice(0, 80))}]`;
}
