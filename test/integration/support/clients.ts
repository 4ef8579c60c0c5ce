import { randomUUID } from 'node:crypto';
import { createCache, createRouter } from 'ringway';
import { expect, onTestFinished } from 'vitest';
import { openHeld } from '../../../packages/core/test/by-hand.ts';

/** Deadlines that only a test which sets its own can meet. */
export const PATIENT = { timeout: '10s', leaseTtl: '20s', closeTimeout: 0 };

/** For tests of faults, which wait out a timeout or two. A healthy node on a busy machine still answers in time. */
export const WATCHFUL = { timeout: 1000, probeInterval: 100 };

/** Here and for a router, `previous` and `phase` hold the client in a change of the fleet. */
export async function openCache(url, options = {}) {
  return closedAfterTest(await openHeld(createCache, url, { ...PATIENT, ...options }));
}

export async function openRouter(url, options = {}) {
  return closedAfterTest(await openHeld(createRouter, url, { timeout: PATIENT.timeout, ...options }));
}

const lifelong = new WeakMap();

function closedAfterTest(client) {
  // With no listener, each expected fault would print a process warning.
  lifelong.set(client, { error: record(client, 'error'), node: record(client, 'node') });
  onTestFinished(() => client.close());
  return client;
}

/** The events from now on, in an array that grows. */
export function record(client, name) {
  const events = [];
  client.on(name, (event) => events.push(event));
  return events;
}

/** The `error` or `node` events since the client began to open. */
export const recordOf = (client, name) => lifelong.get(client)[name];

export const newKey = () => randomUUID();

/** The options for a record that no other test on the same servers follows, with phases that are soon over. */
export const ownRecord = () => ({ coordinate: newKey(), viewLease: 300 });

export function newKeys(count) {
  const prefix = newKey();
  return Array.from({ length: count }, (_, index) => `${prefix}:${index}`);
}

/** New keys that the node at `address` owns. */
export async function keysOn(url, { address }, count) {
  await using router = await createRouter(url);
  const keys = [];
  for (let tries = 0; keys.length < count && tries < 1000 * count; tries++) {
    const key = newKey();
    if (router.locate(key)[0] === address) keys.push(key);
  }
  expect(keys).toHaveLength(count);
  return keys;
}

export async function statsOfNode(client, { address }) {
  return (await client.stats()).nodes.find(({ name }) => name === address);
}

export function untilNodeIs(state, client, node) {
  return expect.poll(() => statsOfNode(client, node)).toMatchObject({ state });
}

/** Stores a value whose TTL is over, and which `windows` keeps on its node. */
export async function setExpired(cache, key, value, windows) {
  expect(await cache.set(key, value, { ...windows, ttl: 1 })).toEqual({ confirmed: true });
  await expect.poll(() => cache.get(key)).toBeUndefined();
}
