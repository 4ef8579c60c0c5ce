import { createMemoryStore } from '@ringway/core';
import { createCache } from 'ringway';
import { createCacheHandler, createUseCacheHandler } from 'ringway/next';
import { onTestFinished } from 'vitest';

export const YEAR = 31_536_000;
export const now = () => performance.timeOrigin + performance.now();

/** Handlers that share one node, as those of several processes would. */
export function newFleet(cacheOptions = {}) {
  const node = { store: undefined, isDown: false };
  const stores = {
    memcached(target, settings) {
      node.store ??= createMemoryStore(target, settings);
      return new Proxy(node.store, {
        get(store, name) {
          if (typeof store[name] !== 'function') return store[name];
          if (name === 'close') return async () => {};
          return (...args) => (node.isDown ? Promise.reject(new Error('The node is down')) : store[name](...args));
        },
      });
    },
  };
  const caches = [];
  onTestFinished(async () => {
    for (const cache of caches) await (await cache).close();
  });
  async function connect() {
    const options = { stores, timeout: '20s', leaseTtl: '20s', closeTimeout: 10, ...cacheOptions };
    const cache = await createCache('memcached://node', options);
    cache.on('error', () => {});
    return cache;
  }
  function open() {
    caches.push(connect());
    return caches.at(-1);
  }
  return {
    node,
    open,
    functions: (options?) => createUseCacheHandler(open, options),
    pages: (options?) => createCacheHandler(open, options),
  };
}

export function entryOf(text, tags = ['row'], overrides = {}) {
  const value = new Blob([text]).stream();
  return { value, tags: [...tags], stale: 300, timestamp: now(), revalidate: YEAR, expire: YEAR, ...overrides };
}

export const textOf = async (entry) => entry && new Response(entry.value).text();

export function pageOf(html, tags = ['row']) {
  return { kind: 'APP_PAGE', html, headers: { 'x-next-cache-tags': tags.join() } };
}

export const PAGE = { kind: 'APP_PAGE' };
export const FOR_EVER = { cacheControl: { revalidate: false, expire: undefined } };

/** Whether Next.js would refresh the hit of a `"use cache"` function, or of a page. */
export const isDue = ({ timestamp, revalidate, lastModified, cacheControl }) =>
  cacheControl
    ? cacheControl.revalidate !== false && lastModified + cacheControl.revalidate * 1000 < now()
    : timestamp + revalidate * 1000 < now();

/** Reads as Next.js does, and renders on a miss. */
export async function call(handler, key, render, softTags = []) {
  const hit = await handler.get(key, softTags);
  if (hit) return textOf(hit);
  const timestamp = now();
  const text = await render();
  await handler.set(key, Promise.resolve(entryOf(text, ['row'], { timestamp })));
  return text;
}

export async function visit(Handler, key, render, context = {}) {
  const handler = new Handler(context);
  const hit = await handler.get(key, PAGE);
  if (hit) return hit.value.html;
  const html = await render();
  await handler.set(key, pageOf(html), FOR_EVER);
  return html;
}

/** A render that has begun, and ends when the test says so. */
export function heldRender() {
  const held = { calls: 0, finish: (_text) => {}, render: () => result };
  const result = new Promise((resolve) => {
    held.finish = resolve;
  });
  held.render = () => {
    held.calls++;
    return result;
  };
  return held;
}
