import type { RequestJob } from '../job.ts';
import type { Subject } from './clients/open.ts';
import { forEachNumber, type Operation } from './closed-loop.ts';
import { mixedSteps, type Step } from './mix.ts';
import { keyNames, OWNER } from './values.ts';

/** How much of what was stored is read back and compared in full before the timing starts. */
const AUDITED_BYTES = 2_000_000;
const SMALL_BYTES = 1000;

const PREFIX = `product:${OWNER}`;

/** Stores what the job reads, checks it, and gives the operation to time. */
export async function prepareRequests(subject: Subject, job: Omit<RequestJob, 'kind' | 'client'>): Promise<Operation> {
  if (job.work === 'fill') return fills(subject);
  if (job.work === 'insert') return inserts(subject);
  const { client, values } = subject;
  const keys = keyNames(PREFIX, job.keys);
  const keyOf = (number: number): string => keys[number % keys.length] as string;
  const set = (number: number): Promise<unknown> => client.set(keyOf(number), values.at(number % keys.length));
  const checkHit = (result: unknown, number: number): void => {
    if (!values.resembles(valueIn(subject, result), number % keys.length)) throw wrongValue(keyOf(number));
  };

  // One call first, since some libraries connect on their first and race if it is not alone.
  checkStored(await set(0));
  await forEachNumber(keys.length, 32, async (number) => checkStored(await set(number)));
  const audited = Math.min(Math.ceil(AUDITED_BYTES / job.valueBytes), keys.length, 500);
  await forEachNumber(audited, 32, (number) => auditKey(subject, keyOf(number), number));

  if (job.work === 'set') return { start: set, check: checkStored };
  if (job.work === 'mixed') return mix(subject, keys);
  if (job.work === 'get') {
    const get = (number: number): Promise<unknown> => client.get(keyOf(number), refuseLoad);
    // A local tier fills on reads, so each key of a size that one would hold is read once.
    if (job.valueBytes <= SMALL_BYTES) await forEachNumber(keys.length, 32, get);
    return { start: get, check: checkHit };
  }
  const batches = Array.from({ length: Math.floor(keys.length / job.batch) }, (_, i) =>
    keys.slice(i * job.batch, (i + 1) * job.batch),
  );
  return {
    start: (number) => client.getMany(batches[number % batches.length] as string[], refuseLoad),
    check(results, number) {
      const first = (number % batches.length) * job.batch;
      let count = 0;
      for (const result of (results as unknown[] | Map<string, unknown>).values()) checkHit(result, first + count++);
      if (count !== job.batch) throw new Error(`A batch of ${job.batch} keys gave ${count} values`);
    },
  };
}

async function inserts(subject: Subject): Promise<Operation> {
  const { client, values } = subject;
  const keyOf = (number: number): string => `${PREFIX}:new:${number}`;
  await client.delete(keyOf(0));
  return {
    start: (number) => client.set(keyOf(number), values.at(number)),
    check: checkStored,
    audit: (operations) => auditKey(subject, keyOf(operations - 1), operations - 1),
  };
}

/** A key's value never changes, so every read can be checked, whichever write it races. */
function mix({ client, values }: Subject, keys: readonly string[]): Operation {
  const steps = mixedSteps(keys.length);
  const stepAt = (number: number): Step => steps[number % steps.length] as Step;
  return {
    start(number) {
      const { call, key } = stepAt(number);
      const name = keys[key] as string;
      if (call === 'get') return client.get(name, () => values.at(key));
      return call === 'set' ? client.set(name, values.at(key)) : client.delete(name);
    },
    check(result, number) {
      const { call, key } = stepAt(number);
      if (call === 'set') checkStored(result);
      else if (call === 'get' && !values.resembles(result, key)) throw wrongValue(keys[key] as string);
    },
  };
}

/** A cache calls its loader. With a bare client the caller does the same by hand: get, miss, set. */
async function fills(subject: Subject): Promise<Operation> {
  const { client, values, isCache } = subject;
  const keyOf = (number: number): string => `${PREFIX}:cold:${number}`;
  let loads = 0;
  const load = (number: number): unknown => {
    loads++;
    return values.at(number);
  };
  async function fillByHand(number: number): Promise<unknown> {
    const key = keyOf(number);
    const found = valueIn(subject, await client.get(key, refuseLoad));
    if (found) return found;
    const value = load(number);
    checkStored(await client.set(key, value));
    return value;
  }
  await client.delete(keyOf(0));
  return {
    start: isCache ? (number) => client.get(keyOf(number), () => load(number)) : fillByHand,
    check(result, number) {
      if (!values.resembles(result, number)) throw wrongValue(keyOf(number));
    },
    async audit(operations) {
      if (loads !== operations) throw new Error(`${operations} cold keys led to ${loads} loads`);
      await auditKey(subject, keyOf(operations - 1), operations - 1);
    },
  };
}

/** The key is a hit with exactly its value, and a cache does not pass one caller's edit on to the next. */
async function auditKey(subject: Subject, key: string, number: number): Promise<void> {
  for (let read = 0; read < 2; read++) {
    const value = valueIn(subject, await subject.client.get(key, refuseLoad));
    if (!subject.values.equals(value, number)) throw wrongValue(key);
    if (subject.isCache) Object.assign(value as object, { edited: true });
  }
}

function valueIn({ client }: Subject, result: unknown): unknown {
  return client.unwrap ? client.unwrap(result) : result;
}

function checkStored(result: unknown): void {
  if (result === false || (result as { confirmed?: boolean } | undefined)?.confirmed === false) {
    throw new Error('A set was not stored');
  }
}

export function refuseLoad(): never {
  throw new Error('A read that should have been a hit called the loader');
}

export function wrongValue(key: string): Error {
  return new Error(`${key} gave a miss or the wrong value`);
}
