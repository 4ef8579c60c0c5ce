// An application process: it opens caches and calls them as its parent says.
import { createCache, createRouter } from 'ringway';
import { openHeld } from '../../../packages/core/test/by-hand.ts';
import { openChannel } from './channel.ts';

const caches = [];

openChannel(process, {
  async open(url, { isRouter, ...options }) {
    const cache = await openHeld(isRouter ? createRouter : createCache, url, options);
    cache.on('error', () => {});
    return caches.push(cache) - 1;
  },
  call(index, method, ...args) {
    const cache = caches[index];
    if (method === 'addToFilter') return cache.filter.add(...args);
    if (method !== 'stampede') return cache[method](...args);
    const [callers, name, ...rest] = args;
    return Promise.all(Array.from({ length: callers }, () => cache[name](...rest)));
  },
});

process.on('disconnect', () => process.exit());
