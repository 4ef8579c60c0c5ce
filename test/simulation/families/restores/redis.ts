import { type Clock, SERVER_NOTE_KEY, type ServerWatcher } from '@ringway/contract';
import { type Client, Connection } from '../../world/connection.ts';
import type { Network } from '../../world/network.ts';
import type { Server, Stored } from '../../world/server.ts';
import { EPOCH_MS, type Timeline } from '../../world/timeline.ts';

/**
 * How a server comes back: restarted from its snapshot, or from an append-only file, which loses nothing; replaced by
 * a replica that stopped at the snapshot; or promoted again itself, after it has copied such a replica.
 */
export type Return = 'snapshot' | 'append-only' | 'replica' | 'failback';

/** What a Redis has beyond its memory: a snapshot, and the facts that it tells about itself. */
export class Redis {
  readonly server: Server;
  readonly #timeline: Timeline;
  #snapshot: [string, Stored][] = [];
  #self = { process: 'first', promotion: '', isDurable: false, startedMs: -60_000 };
  #life = 0;

  constructor(server: Server, timeline: Timeline) {
    this.server = server;
    this.#timeline = timeline;
  }

  save(): void {
    this.#snapshot = this.server.keys().map((key) => [key, this.server.get(key) as Stored]);
  }

  comeBack(how: Return, hasAppendOnlyReplica: boolean): void {
    const { server } = this;
    const { nowMs } = this.#timeline;
    const { process } = this.#identity();
    if (how === 'append-only') this.save();
    server.restart();
    for (const [key, { bytes, expiresAtMs }] of this.#snapshot) server.put(key, bytes, expiresAtMs - nowMs, 'always');
    const isPromoted = how === 'replica' || how === 'failback';
    this.#life = server.life;
    this.#self = {
      process: how === 'failback' ? process : `process ${server.life}`,
      promotion: isPromoted ? `primary ${server.life}` : '',
      isDurable: isPromoted ? hasAppendOnlyReplica : how === 'append-only',
      startedMs: isPromoted ? -60_000 : nowMs,
    };
  }

  /** Shows the watcher the facts, and writes the note that it asks for. */
  check(watcher: ServerWatcher, clock: Clock): void {
    const { server } = this;
    const { nowMs } = this.#timeline;
    const { startedMs, ...identity } = this.#identity();
    const note = watcher({
      ...identity,
      isEmpty: server.keys().length === 0,
      uptimeMs: 1000 * Math.floor((nowMs - startedMs) / 1000),
      time: EPOCH_MS + nowMs,
      askedAt: clock.now(),
      note: server.get(SERVER_NOTE_KEY)?.bytes.toString() ?? '',
    });
    if (note === undefined) return;
    server.put(SERVER_NOTE_KEY, Buffer.from(note), Infinity, 'always');
    this.#timeline.log?.('!', `    ${server.name} notes ${note}`);
  }

  /** The common world restarts servers too, and those come back empty. */
  #identity() {
    const { life } = this.server;
    if (life !== this.#life)
      this.#self = { process: `process ${life}`, promotion: '', isDurable: false, startedMs: this.#timeline.nowMs };
    this.#life = life;
    return this.#self;
  }
}

/**
 * A store that checks each life of its server ahead of the first request that reaches it, as the real one does. Behind
 * a proxy its connection outlives a restart.
 */
export function connectWatched(network: Network, client: Client, redis: Redis, clock: Clock, isProxied: boolean) {
  const { server } = redis;
  let watcher: ServerWatcher | undefined;
  let checkedLife: number | undefined;
  const checked = new Proxy(server, {
    get(_, name: keyof Server) {
      if (name === 'life' && isProxied) return 0;
      const member = server[name];
      if (typeof member !== 'function') return member;
      if (watcher && checkedLife !== server.life) redis.check(watcher, clock);
      checkedLife = server.life;
      return member.bind(server);
    },
  });
  return Object.assign(new Connection(network, client, checked, 'redis'), {
    watchServer(given: ServerWatcher) {
      watcher = given;
    },
    async checkServer() {
      checkedLife = undefined;
    },
  });
}
