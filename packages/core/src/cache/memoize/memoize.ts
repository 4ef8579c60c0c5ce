import { RingwayError } from '@ringway/contract';
import type { CallOptions, MemoizeSettings } from '@ringway/options';
import type { Cache, Confirmation, Memoized } from '../api.ts';
import { argumentCutter, snapshot } from './arguments.ts';
import { keyOfArguments } from './key.ts';

type Call = (args: unknown[], key: string, options: CallOptions | undefined) => Promise<unknown>;

/** `run` with its results kept in `cache`, under keys made from its arguments. */
export function memoize(
  cache: Cache,
  run: (...args: unknown[]) => unknown,
  settings: MemoizeSettings,
): Memoized<unknown[], unknown> {
  return toMemoized(cache, settings, argumentCutter(run), (args, key, options) =>
    cache.getOrLoad(key, () => run(...args), options),
  );
}

/** The key of one call, by the user's `key` function if there is one. */
export function keyOfCall({ key }: MemoizeSettings, args: readonly unknown[]): string {
  if (!key) return keyOfArguments(args);
  const made = key(...args);
  // A function that forgets to return would give every call one key.
  if (made === undefined) throw new RingwayError('INVALID_KEY', 'The key function returned undefined');
  return keyOfArguments([made]);
}

/** Puts together what `memoize` and `memoizeMany` give. They differ only in how they read a key. */
export function toMemoized(
  cache: Cache,
  settings: MemoizeSettings,
  cut: (args: unknown[]) => unknown[],
  call: Call,
): Memoized<unknown[], unknown> {
  const { tagsOf } = settings;
  const key = (...given: unknown[]): string => keyOfCall(settings, cut(given));

  function memoized(...given: unknown[]): Promise<unknown> {
    try {
      const args = cut(given);
      const name = keyOfCall(settings, args);
      return call(settings.key ? args : snapshot(args), name, tagsOf && { tags: tagsOf(...args) });
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Unlike `delete`, `write` also tells a filter that the row may have come to exist. */
  async function invalidate(...given: unknown[]): Promise<Confirmation> {
    const { result: _, ...confirmation } = await cache.write(key(...given), () => {});
    return confirmation;
  }

  return Object.assign(memoized, { invalidate, key, cache, clear: () => cache.clear() });
}
