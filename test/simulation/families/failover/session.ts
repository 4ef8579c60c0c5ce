import { hash } from 'node:crypto';
import { slotOf } from '@ringway/redis';
import type { Timeline } from '../../world/timeline.ts';
import { type Cluster, type ClusterNode, REGION_SLOTS, regionOf, type Table } from './cluster.ts';

export type Argument = string | Buffer;
export type Reply = Buffer | number | null | Error | Reply[];

const OK = Buffer.from('OK');
const addressOf = ({ server }: ClusterNode) => `${server.name}:1`;

/** One connection, as a cluster node sees it. It knows the commands and scripts that a cache sends. */
export class Session {
  readonly #cluster: Cluster;
  readonly #node: ClusterNode;
  readonly #timeline: Timeline;
  #isAsking = false;
  /** WAIT counts only what this connection has written. */
  #offset = 0;

  constructor(cluster: Cluster, node: ClusterNode, timeline: Timeline) {
    this.#cluster = cluster;
    this.#node = node;
    this.#timeline = timeline;
  }

  get #table(): Table {
    return this.#node.oldTable ?? this.#cluster.table;
  }

  run(name: string, args: readonly Argument[]): Reply | Promise<Reply> {
    const wasAsking = this.#isAsking;
    this.#isAsking = name === 'asking';
    if (name === 'asking') return OK;
    if (name === 'cluster') return args[0] === 'slots' ? this.#slots() : this.#nodes();
    if (name === 'info') return this.#info();
    if (name === 'wait') return this.#wait(Number(args[0]), Number(args[1]));
    const [key, ...rest] = (name === 'eval' ? args.slice(2) : args) as [string, ...Argument[]];
    return (
      this.#redirect(key, wasAsking) ??
      (name === 'eval' ? this.#script(`${args[0]}`, key, rest) : this.#call(name, key, rest))
    );
  }

  #redirect(key: string, isAsking: boolean): Error | undefined {
    const { shards, owners, move } = this.#table;
    const region = regionOf(key);
    const owner = shards[owners[region] as number]?.[0] as ClusterNode;
    const importer = move?.region === region ? shards[move.to]?.[0] : undefined;
    if (this.#node === owner) {
      return importer && !owner.server.get(key) ? new Error(`ASK ${slotOf(key)} ${addressOf(importer)}`) : undefined;
    }
    return this.#node === importer && isAsking ? undefined : new Error(`MOVED ${slotOf(key)} ${addressOf(owner)}`);
  }

  #call(name: string, key: string, [value, ...flags]: readonly Argument[]): Reply {
    const { server } = this.#node;
    if (name === 'get') return server.get(key)?.bytes ?? null;
    if (name !== 'set' && name !== 'del') throw new Error(`The simulated cluster does not know ${name}`);
    const ttlMs = flags[0] === 'PX' ? Number(flags[1]) : Infinity;
    const hasWritten =
      name === 'del'
        ? server.delete(key, 'always')
        : server.put(key, Buffer.from(value as Argument), ttlMs, flags.includes('NX') ? 'absent' : 'always');
    if (hasWritten) {
      this.#cluster.replicate(this.#node, key);
      this.#offset = this.#node.offset;
    }
    return name === 'del' ? Number(hasWritten) : hasWritten ? OK : null;
  }

  /** Runs the script's writes in turn, after its comparison with a value or a digest if it has one. */
  #script(text: string, key: string, args: Argument[]): Reply {
    const item = this.#node.server.get(key);
    const isConditional = text.includes('~= ARGV[1]');
    const compared = item && (text.includes('sha1hex') ? Buffer.from(hash('sha1', item.bytes)) : item.bytes);
    if (isConditional && !compared?.equals(Buffer.from(args[0] as Argument))) return null;
    const given = args.slice(isConditional ? 1 : 0);
    const writes = Array.from(text.matchAll(/redis\.call\('(SET|DEL)'/g), ([, name = '']) => name.toLowerCase());
    return writes.map((name) => this.#call(name, key, given.length > 0 ? given : [''])).at(-1) as Reply;
  }

  #wait(wanted: number, timeoutMs: number): Promise<Reply> {
    const node = this.#node;
    return new Promise((resolve) => {
      const look = (isOver = false) => {
        const isPrimary = this.#table.shards.some(([primary]) => primary === node);
        const count = this.#cluster.attachedTo(node).filter(({ offset }) => offset >= this.#offset).length;
        if (isPrimary && count < wanted && !isOver) return;
        cancel();
        node.waiters.delete(look);
        resolve(isPrimary ? count : new Error('ERR WAIT cannot be used with replica instances'));
      };
      const cancel = this.#timeline.after(timeoutMs, () => look(true));
      node.waiters.add(look);
      look();
    });
  }

  #info(): Reply {
    const replicas = this.#cluster.attachedTo(this.#node);
    return Buffer.from(
      [
        ...replicas.map(
          ({ server, offset }, index) => `slave${index}:ip=${server.name},port=1,state=online,offset=${offset}`,
        ),
        `master_repl_offset:${this.#node.offset}`,
      ].join('\n'),
    );
  }

  #slots(): Reply {
    const { shards, owners } = this.#table;
    return owners.map((shard, region) => {
      const listed = (shards[shard] ?? []).filter(({ isDead }, index) => index === 0 || !isDead);
      const servers = listed.map(({ server }) => [Buffer.from(server.name), 1, Buffer.from(server.name)]);
      return [region * REGION_SLOTS, (region + 1) * REGION_SLOTS - 1, ...servers];
    });
  }

  #nodes(): Reply {
    const { shards, epoch } = this.#table;
    const lines = shards.flatMap((nodes) =>
      nodes.map((node, index) => {
        const flags = `${node.isDead ? ',fail' : ''}${node.isBystander ? ',nofailover' : ''}`;
        const role = index === 0 ? 'master -' : `slave${flags} ${nodes[0]?.server.name}`;
        return `${node.server.name} ${addressOf(node)}@2 ${role} 0 0 ${epoch} connected${index === 0 ? ' 0' : ''}`;
      }),
    );
    return Buffer.from(lines.join('\n'));
  }
}
