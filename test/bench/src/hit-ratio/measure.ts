import { basename } from 'node:path';
import { readTrace, replay } from '@ringway/cli';
import { POLICIES } from '@ringway/local';
import { optimalHits } from './optimum.ts';

export const OPTIMUM = 'optimum';

export interface Measurement {
  /** The trace's file name, without its extensions. */
  readonly name: string;
  readonly requests: number;
  readonly sizes: readonly number[];
  /** Every policy and then the optimum, each with its hits at each size. */
  readonly policies: readonly { readonly policy: string; readonly hits: readonly number[] }[];
}

/** Holds the whole trace in memory, because the optimum has to see the future. */
export async function measure(path: string, sizes: readonly number[]): Promise<Measurement> {
  const batches: string[][] = [];
  for await (const keys of readTrace(path)) batches.push(keys);
  const { requests, policies } = await replay(batches, { policies: POLICIES, sizes });
  const optimum = { policy: OPTIMUM, hits: optimalHits(batches.flat(), sizes) };
  return {
    name: basename(path).replace(/(?<=.)(\.\w+)?(\.gz)?$/, ''),
    requests,
    sizes,
    policies: [...policies, optimum],
  };
}
