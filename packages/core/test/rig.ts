import { createCache, createMemoryStore, createRouter, RingwayError } from 'ringway';
import { createRing } from 'ringway/ring';
import { onTestFinished, vi } from 'vitest';
import { ManualClock } from '../../testing/src/manual-clock.ts';
import { Entry } from '../src/cache/entry/entry.ts';
import { ByHand, openHeld } from './by-hand.ts';

export const START = Date.UTC(2025, 0, 1);

/**
 * Memory nodes on one manual clock, shared by the caches and routers of one test as if those were processes.
 * Their requests are logged, and can be held or failed. A pattern matches the requests that have all its fields:
 * `by` (a cache or router), `node`, `op` and `key`.
 */
export function createRig(usualUrl = 'memory://a') {
  const clock = new ManualClock(START);
  const nodes = new Map();
  const clients = [];
  const optionsOf = new Map();
  const hands = new Map();
  const holds = [];
  const log = [];
  /** What every client has reported through its `error` event. */
  const errors = [];
  let faults = [];

  const matches = (pattern, request) => Object.keys(pattern).every((field) => pattern[field] === request[field]);
  const settle = () => clock.advance(0);

  /** The node's own store, which bypasses the log, the holds and the faults. */
  function node(name) {
    if (!nodes.has(name)) nodes.set(name, createMemoryStore({}, { name, clock }));
    return nodes.get(name);
  }

  async function send(request, run, timeoutMs) {
    log.push(request);
    const failure = (code) => new RingwayError(code, `${code} on ${request.node}`, { node: request.node, sent: true });
    const fault = faults.find(({ pattern }) => matches(pattern, request));
    if (fault?.code === 'TIMEOUT') await new Promise((resolve) => clock.setTimer(timeoutMs, resolve));
    if (fault) throw failure(fault.code);
    const held = holds.find(({ pattern, caught }) => !caught && matches(pattern, request));
    if (!held) return run();
    const reply = held.stage === 'reply' ? run() : undefined;
    return new Promise((resolve, reject) => {
      held.caught = { release: () => resolve(reply ?? run()), timeOut: () => reject(failure('TIMEOUT')) };
    });
  }

  async function connect(create, options, url) {
    // Requests made while the client opens are by nobody.
    let by: object | undefined;
    const memory = ({ host }, { timeoutMs }) => {
      const store = { close: async () => void log.push({ by, node: host, op: 'close' }) };
      for (const op of ['get', 'put', 'delete', 'touch', 'increment', 'ttlOf', 'isEmpty']) {
        store[op] = (key, ...rest) => {
          const request = { by, node: host, op, key, ttlMs: op === 'put' ? rest[1] : undefined };
          return send(request, () => node(host)[op](key, ...rest), timeoutMs);
        };
      }
      return store;
    };
    // A fixed fleet keeps the record's requests out of the traces. The tests of the record turn it on.
    const all = { clock, stores: { memory }, ...(!options.discover && { coordinate: false }), ...options };
    by = await openHeld(create, url, all);
    optionsOf.set(by, all);
    by.on('error', (error) => errors.push(error));
    clients.push(by);
    return by;
  }

  function holdAt(stage, pattern) {
    const held = { stage, pattern, caught: undefined };
    holds.push(held);
    const act = (action) => async () => {
      await settle();
      if (!held.caught) throw new Error(`No request was held for ${pattern.op} ${pattern.key}`);
      held.caught[action]();
      await settle();
    };
    return { release: act('release'), timeOut: act('timeOut'), isCaught: () => held.caught !== undefined };
  }

  onTestFinished(async () => {
    faults = [];
    for (const hand of hands.values()) hand.stop();
    const closed = Promise.all(clients.map((client) => client.close()));
    for (const { caught } of holds.splice(0)) caught?.timeOut();
    await clock.advance(1000);
    await closed;
  });

  return {
    clock,
    errors,
    log,
    node,
    settle,
    /** A cache without jitter, whose `close` does not wait for loaders. `previous` and `phase` hold it in a change. */
    open: (options = {}, url = usualUrl) => connect(createCache, { random: () => 0, closeTimeout: 0, ...options }, url),
    openRouter: (options = {}, url = usualUrl) => connect(createRouter, options, url),
    /** Takes one client through the phases of a change, at the pace of its options. Resolves once it reads from `url`. */
    move(client, url, pace) {
      const options = optionsOf.get(client);
      if (!hands.has(client)) hands.set(client, new ByHand(client, options));
      return hands.get(client).move(url, { announceFor: 0, switchFor: 60_000, ...options, ...pace });
    },
    /** Keeps the next matching request from its node. Released after `timeOut`, it lands all the same. */
    holdRequest: (pattern) => holdAt('request', pattern),
    /** Lets the next matching request take effect, and keeps its reply. */
    holdReply: (pattern) => holdAt('reply', pattern),
    /** Fails matching requests until `heal`: with `TIMEOUT` at their deadline, and with any other code at once. */
    fail: (pattern, code = 'UNREACHABLE') => void faults.push({ pattern, code }),
    heal: () => void faults.splice(0),
    requests: (pattern = {}) => log.filter((request) => matches(pattern, request)),
    /** The requests that `act` causes, such as `'get a k'`. */
    async trace(act) {
      const start = log.length;
      await act();
      await settle();
      return log.slice(start).map((request) => `${request.op} ${request.node} ${request.key}`);
    },
    async entry(key, name = 'a') {
      const item = await node(name).get(key);
      return item && Entry.parse(item.bytes);
    },
    /** The names of the nodes that hold the stored key. */
    async holders(key) {
      const names = [...nodes.keys()].sort();
      const items = await Promise.all(names.map((name) => node(name).get(key)));
      return names.filter((_, index) => items[index]);
    },
  };
}

/** A loader whose calls end only when the test says so. `calls[n]` has the call's `args`, `resolve` and `reject`. */
export function heldLoader() {
  const calls = [];
  const load = vi.fn((...args) => new Promise((resolve, reject) => calls.push({ args, resolve, reject })));
  return Object.assign(load, { calls });
}

/** Follows a promise without awaiting it: `{ pending: true }`, and then `{ value }` or `{ error }`. */
export function watch(promise) {
  const seen = { pending: true };
  const end = (field) => (outcome) => {
    delete seen.pending;
    seen[field] = outcome;
  };
  promise.then(end('value'), end('error'));
  return seen;
}

/**
 * A name that is placed as wanted in each fleet. `{ 'a,b': 'a', 'a,b,c': 'c,a' }` asks for one that `a` owns of two
 * nodes, and that lies on `c` and then `a` of three. `prefix` is what precedes the name in its stored key.
 */
export async function keyOn(placements, prefix = '', stem = 'k') {
  const checks = await Promise.all(
    Object.entries(placements).map(async ([fleet, wanted]) => {
      const ring = await createRing(fleet.split(',').map((host) => ({ host, port: 0 })));
      const owners = (key) => ring.owners(key, wanted.split(',').length).map(({ host }) => host);
      return (key) => owners(key).join() === wanted;
    }),
  );
  const name = numbered(1000, stem).find((candidate) => checks.every((check) => check(prefix + candidate)));
  if (!name) throw new Error(`No key is placed as ${JSON.stringify(placements)}`);
  return name;
}

export function numbered(count, prefix = 'k') {
  return Array.from({ length: count }, (_, index) => `${prefix}${index}`);
}
