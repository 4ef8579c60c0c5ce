import { type NodeAddress, RingwayError, SERVER_NOTE_KEY, type StoreSettings } from '@ringway/contract';
import { measureRoundTripMs } from '@ringway/wire';
import type { Ask, Reply } from './command.ts';
import { outOfStep, refusal } from './faults.ts';
import { PROBE_KEYS, selectDatabase } from './greeting.ts';
import { RedisPipeline } from './redis-pipeline.ts';
import { READ_RUN_ID } from './scripts.ts';

const CONFIG_NAMES = ['maxmemory-policy', 'save', 'appendonly', 'proto-max-bulk-len'];
const SPREAD_KEYS = Array.from({ length: 16 }, (_, index) => `${SERVER_NOTE_KEY}:${index}:spread`);

export interface RedisFacts {
  /** The fields of INFO. Empty if the user may not run it. */
  readonly info: Record<string, string>;
  /** The settings that matter to a cache, as far as CONFIG GET is permitted. */
  readonly config: Record<string, string>;
  /** Whether it hangs up on INFO, as a proxy does that passes only commands with a key. */
  readonly keysOnly: boolean;
  /** Whether a cache can tell which server process it has reached. It is `unsteady` if the answers differ. */
  readonly identity: 'steady' | 'unsteady' | 'hidden';
  readonly roundTripMs: number;
}

/** Asks a server about itself, on a connection of its own. It writes nothing, and accepts a cluster node. */
export async function inspectRedis(address: NodeAddress, settings: StoreSettings): Promise<RedisFacts> {
  const pipeline = new RedisPipeline(address, settings, { prepare: async () => {} });
  const { ask } = pipeline;
  try {
    const ping = (): Promise<unknown> => ask('ping').catch(refusal);
    await ping();
    const told = await readInfo(ask).catch(hangUp);
    const info = told ?? {};
    if (info.cluster_enabled !== '1') await checkDatabase(ask, address, settings.name);
    const config = told && (await readConfig(ask, info.cluster_enabled === '1').catch(hangUp));
    // A proxy answers PING itself. Only a read shows that there is a server behind it.
    if (info.redis_version === undefined) await ask('get', PROBE_KEYS[0]).catch(refusal);
    const roundTripMs = await measureRoundTripMs(ping);
    return { info, config: config ?? {}, keysOnly: !told, roundTripMs, identity: await readIdentity(ask, info) };
  } finally {
    pipeline.close();
  }
}

/** The channels that start with `prefix` and have a subscriber. It asks on a connection of its own. */
export async function listChannels(address: NodeAddress, settings: StoreSettings, prefix: string): Promise<string[]> {
  const pipeline = new RedisPipeline(address, settings, { prepare: async () => {} });
  const reply = await pipeline.ask('pubsub', 'channels', `${prefix}*`).finally(() => pipeline.close());
  if (!Array.isArray(reply)) throw outOfStep();
  return reply.map(String);
}

/** For `catch`: some proxies hang up on a command that they do not pass. */
function hangUp(thrown: unknown): undefined {
  if (!(thrown instanceof RingwayError) || thrown.code !== 'CONNECTION_LOST') throw thrown;
}

async function checkDatabase(ask: Ask, address: NodeAddress, node: string): Promise<void> {
  try {
    await selectDatabase(ask, address);
  } catch (thrown) {
    if (!(thrown instanceof RingwayError) || thrown.node !== undefined) throw thrown;
    throw new RingwayError(thrown.code, thrown.message, { node, sent: true });
  }
}

/** Asks in a script, as a cache does, and under several keys, which a proxy may send to different servers. */
async function readIdentity(ask: Ask, info: RedisFacts['info']): Promise<RedisFacts['identity']> {
  const askUnder = (...keys: string[]): Promise<Reply> => ask('eval', READ_RUN_ID, `${keys.length}`, ...keys);
  const asked = info.cluster_enabled === '1' ? [askUnder()] : SPREAD_KEYS.map((key) => askUnder(key));
  // Where scripts are turned down, that is the fault to mend.
  const replies = await Promise.all(asked.map((reply) => reply.catch(() => info.run_id)));
  const ids = replies.filter(Boolean).map(String);
  if (ids.length === 0) return 'hidden';
  return ids.every((id) => id === (info.run_id ?? ids[0])) ? 'steady' : 'unsteady';
}

async function readInfo(ask: Ask): Promise<Record<string, string>> {
  const reply = await ask('info').catch(refusal);
  if (!Buffer.isBuffer(reply)) return {};
  const fields = reply.toString().matchAll(/^([^#:\r\n]+):(.*)$/gm);
  return Object.fromEntries(Array.from(fields, ([, name, value]) => [name, value]));
}

/** One name a command, since CONFIG GET takes several only from Redis 7. */
async function readConfig(ask: Ask, inCluster: boolean): Promise<Record<string, string>> {
  const names = inCluster ? [...CONFIG_NAMES, 'cluster-require-full-coverage'] : CONFIG_NAMES;
  const replies = await Promise.all(names.map((name) => ask('config', 'get', name).catch(refusal)));
  return Object.fromEntries(
    replies.flatMap((reply) => (Array.isArray(reply) && reply.length === 2 ? [reply.map(String)] : [])),
  );
}
