import { decodeValue } from '../../../packages/core/src/cache/entry/codec.ts';
import { Entry, Kind } from '../../../packages/core/src/cache/entry/entry.ts';
import { Chance } from '../chance.ts';
import { type Scenario, TIMEOUT_MS, type Trouble } from '../scenario.ts';
import { Server } from './server.ts';
import type { Timeline } from './timeline.ts';

/** What becomes of one request. */
export interface Fate {
  readonly trouble: Trouble | undefined;
  readonly outMs: number;
  readonly backMs: number;
  /** Whether an idle connection is replaced first, with no failure. */
  readonly reconnects: boolean;
}

interface Partition {
  readonly slots: readonly number[];
  readonly server: string;
  readonly trouble: Trouble;
  readonly untilMs: number;
}

/** Two of these make a round trip that just meets its deadline. */
const SLOWEST_MS = TIMEOUT_MS / 2 - 1;

/** The servers, and the state of the way from each process to each of them. */
export class Network {
  readonly timeline: Timeline;
  readonly #scenario: Scenario;
  readonly #servers = new Map<string, Server>();
  readonly #partitions: Partition[] = [];
  readonly #nonces = new Map<string, number>();

  constructor(scenario: Scenario, timeline: Timeline) {
    this.#scenario = scenario;
    this.timeline = timeline;
  }

  server(name: string): Server {
    const server = this.#servers.get(name) ?? new Server(name, this.timeline);
    this.#servers.set(name, server);
    return server;
  }

  partition(partition: Partition): void {
    this.#partitions.push(partition);
  }

  /** `position` counts the requests in flight on the same connection. */
  fate(slot: number, server: string, position: number): Fate {
    const { seed, slowShares, troubleShare, troubles, calm } = this.#scenario;
    const { nowMs } = this.timeline;
    const chance = new Chance(seed, slot, server.charCodeAt(0), nowMs, position);
    const delayMs = () => chance.between(0, chance.odds(slowShares[slot] as number) ? SLOWEST_MS : 4);
    const cut = this.#partitions.find((p) => nowMs < p.untilMs && p.server === server && p.slots.includes(slot));
    const stray = chance.odds(troubleShare) ? chance.pick(troubles) : undefined;
    const trouble = cut?.trouble ?? stray;
    const lateMs = cut ? cut.untilMs - nowMs : chance.between(TIMEOUT_MS, 6 * TIMEOUT_MS);
    const outMs = delayMs() + (trouble === 'late' ? lateMs : 0);
    return { trouble, outMs, backMs: delayMs(), reconnects: !calm && chance.odds(0.03) };
  }

  /** Stored bytes as a schedule shows them. Nonces are numbered, since their bytes differ from run to run. */
  describe(bytes: Buffer | undefined): string {
    const entry = bytes && Entry.parse(bytes);
    if (!entry) return 'nothing';
    if (!this.#nonces.has(entry.nonce)) this.#nonces.set(entry.nonce, this.#nonces.size + 1);
    const kind = Object.entries(Kind).find(([, number]) => number === entry.kind)?.[0];
    const content = entry.kind === Kind.value ? `v${decodeValue(entry, 'msgpack')}` : kind;
    return `${content}#${this.#nonces.get(entry.nonce)}`;
  }
}
