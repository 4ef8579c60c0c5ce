import { describeKey } from '../entry/keyspace.ts';

const MEAN_GAP = 16;
const COUNTERS = 64;
const REPORTED = 10;
/** Counts are halved after this many samples, so that yesterday's hot key makes room. */
const HALF_LIFE_SAMPLES = 4096;

/** Where a read was answered. */
export type ReadOutcome = 'localHits' | 'fleetHits' | 'misses';

/** Estimates for the recent past, from a sample of the reads. */
export interface HotKey extends Readonly<Record<ReadOutcome, number>> {
  /** The key as its callers know it. */
  readonly key: string;
  /** Its namespace; `undefined` at the root. */
  readonly namespace: string | undefined;
  /** All its reads, wherever they were answered. */
  readonly reads: number;
}

/** `weight` is what keeps a key in the sketch; the others count its samples. */
type Counter = Record<ReadOutcome | 'weight', number>;

/** A Misra-Gries sketch over one read in sixteen. It keeps every key that takes more than 1/65 of them. */
export class HotKeys {
  readonly #counters = new Map<string, Counter>();
  readonly #random: () => number;
  #untilSample = 1;
  #samples = 0;

  constructor(random: () => number) {
    this.#random = random;
  }

  record(storedKey: string, outcome: ReadOutcome): void {
    if (--this.#untilSample === 0) this.#sample(storedKey, outcome);
  }

  hottest(): HotKey[] {
    return [...this.#counters]
      .map(([storedKey, counter]): HotKey => {
        const localHits = Math.round(counter.localHits * MEAN_GAP);
        const fleetHits = Math.round(counter.fleetHits * MEAN_GAP);
        const misses = Math.round(counter.misses * MEAN_GAP);
        return { ...describeKey(storedKey), reads: localHits + fleetHits + misses, localHits, fleetHits, misses };
      })
      .sort((a, b) => b.reads - a.reads)
      .slice(0, REPORTED);
  }

  #sample(storedKey: string, outcome: ReadOutcome): void {
    // A fixed gap would fall into step with a loop over keys.
    this.#untilSample = 1 + Math.floor(this.#random() * (2 * MEAN_GAP - 1));
    let counter = this.#counters.get(storedKey);
    if (!counter && this.#counters.size < COUNTERS) {
      counter = { weight: 0, localHits: 0, fleetHits: 0, misses: 0 };
      this.#counters.set(storedKey, counter);
    }
    if (counter) {
      counter.weight++;
      counter[outcome]++;
    } else {
      for (const [key, other] of this.#counters) if (--other.weight <= 0) this.#counters.delete(key);
    }
    if (++this.#samples % HALF_LIFE_SAMPLES === 0) this.#age();
  }

  #age(): void {
    for (const [key, counter] of this.#counters) {
      counter.weight /= 2;
      counter.localHits /= 2;
      counter.fleetHits /= 2;
      counter.misses /= 2;
      if (counter.weight < 1) this.#counters.delete(key);
    }
  }
}
