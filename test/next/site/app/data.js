import { cacheLife, cacheTag } from 'next/cache';
import { load } from '../load.js';

export const builtPaths = async () => [{ id: 'built' }];

export async function cached(id) {
  'use cache';
  cacheTag(id);
  cacheLife('hours');
  return load(id);
}

export async function fetched(id) {
  if (id === 'built') return 'v0';
  const response = await fetch(`${process.env.ORIGIN}/${id}`, { cache: 'force-cache', next: { tags: [id] } });
  if (!response.ok) throw new Error('The origin failed');
  return response.text();
}

async function tag(id) {
  'use cache';
  cacheTag(id);
}

/** Loads on each render of the page, so that the loads count the renders. `cacheComponents` does not allow that. */
export async function uncached(id) {
  if (process.env.BUILT_AS === 'components') return cached(id);
  await tag(id);
  return load(id);
}
