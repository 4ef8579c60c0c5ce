import { isDeepStrictEqual } from 'node:util';

/** The values of a workload, by the number of the key. */
export interface Values {
  at(number: number): unknown;
  /** Cheap enough for every result: whether it has the right size and identity. */
  resembles(result: unknown, number: number): boolean;
  equals(result: unknown, number: number): boolean;
}

interface Product {
  readonly id: number;
  readonly name: string;
  readonly sku: string;
  readonly price: number;
  readonly inStock: boolean;
  readonly related?: readonly Product[];
}

const PRODUCT_BYTES = 100;
const STAMP_LENGTH = 3;
const WORDS = 'walnut copper marble canvas folding compact outdoor classic lantern kettle basket mirror'.split(' ');

/** Goes into each key, so that every client's keys are its own and have the same length. */
export const OWNER = String(process.pid).padStart(7, '0');

/** The same numbers from 0 up to 1 in every process (the Park-Miller generator). */
export function seededRandom(): () => number {
  let state = 20_011;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Flat strings, as keys that come off a socket are. V8 keeps a longer concatenation as a tree. */
export function keyNames(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, number) => [prefix, number].join(':'));
}

/** Random ASCII text of exactly `bytes`. A result may be a string or a Buffer. */
export function textValues(bytes: number): Values {
  const random = seededRandom();
  const body = Buffer.alloc(bytes).map(() => 33 + random() * 94) as Buffer;
  const texts = Array.from({ length: varietyOf(bytes) }, (_, number) => {
    body.write(number.toString(36).padStart(STAMP_LENGTH, '0'));
    return body.toString();
  });
  const at = (number: number): string => texts[number % texts.length] as string;
  return {
    at,
    resembles(result, number) {
      const found = result as string | Buffer | undefined;
      if (found?.length !== bytes) return false;
      const text = at(number);
      for (let i = 0; i < STAMP_LENGTH; i++) {
        if ((typeof found === 'string' ? found.charCodeAt(i) : found[i]) !== text.charCodeAt(i)) return false;
      }
      return true;
    },
    equals: (result, number) => String(result) === at(number),
  };
}

/** Records whose JSON takes about `bytes`: one product, with as many related ones as fit. */
export function recordValues(bytes: number): Values {
  const random = seededRandom();
  const word = (): string => WORDS[Math.floor(random() * WORDS.length)] as string;
  const product = (id: number): Product => ({
    id,
    name: [word(), word(), word(), word()].join(' '),
    sku: Math.floor(36 ** 9 * (1 + 35 * random())).toString(36),
    price: Math.floor(random() * 100_000) / 100,
    inStock: random() < 0.8,
  });
  const related = Array.from({ length: Math.round(bytes / PRODUCT_BYTES) - 1 }, (_, i) => product(100_000 + i));
  const records = Array.from({ length: varietyOf(bytes) }, (_, id) =>
    related.length === 0 ? product(id) : { ...product(id), related },
  );
  const at = (number: number): Product => records[number % records.length] as Product;
  return {
    at,
    resembles(result, number) {
      const found = result as Product | undefined;
      return found?.id === number % records.length && (found.related?.length ?? 0) === related.length;
    },
    equals: (result, number) => isDeepStrictEqual(result, at(number)),
  };
}

/** Keys share a few values, so that the values are not what fills the heap. A prime keeps neighbours distinct. */
function varietyOf(bytes: number): number {
  return bytes <= 10_000 ? 251 : 7;
}
