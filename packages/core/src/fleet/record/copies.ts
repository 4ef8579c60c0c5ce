import { type ErrorCode, RingwayError, type Version } from '@ringway/contract';
import type { Node } from '../../node/node.ts';
import { digestOf, eraMarkOf, labelOf, nonceOf, type Objection, type RecordFormat } from './format.ts';
import type { FleetRecord } from './record.ts';

/** The failures in which the server itself said nothing. */
const SILENCE: ReadonlySet<ErrorCode> = new Set(['UNREACHABLE', 'TIMEOUT', 'CONNECTION_LOST', 'STORE_FAILED']);

/** What one node holds under the record's key. */
export interface Copy {
  readonly record?: FleetRecord | undefined;
  readonly objection?: Objection | undefined;
  readonly nonce?: string | undefined;
  readonly version?: Version | undefined;
  /** Set if the server has gone back in time since the copy was written, so that it may have held a later one. */
  readonly isRolledBack?: boolean;
}

/** Whether the copy was written for the member with this id. */
export function isLabelled({ nonce }: Copy, id: string): boolean {
  return nonce?.startsWith(labelOf(id)) === true;
}

/** The copies of the record, as one round has read and written them. A node that fails counts as silent. */
export class Copies {
  readonly #key: string;
  readonly #format: RecordFormat;
  readonly #copies = new Map<Node, Copy | undefined>();
  readonly #failures = new Map<Node, RingwayError>();

  constructor(key: string, format: RecordFormat) {
    this.#key = key;
    this.#format = format;
  }

  /** Every node that was asked. */
  get nodes(): Node[] {
    return [...this.#copies.keys()];
  }

  /** Those of them that did not answer. */
  get silent(): Node[] {
    return this.nodes.filter((node) => !this.answers(node));
  }

  /** The distinct records that were found. */
  get records(): FleetRecord[] {
    const found = [...this.#copies.values()].flatMap((copy) => copy?.record ?? []);
    return [...new Map(found.map((record) => [digestOf(record), record])).values()];
  }

  /** The first failure of a node. */
  get failure(): RingwayError | undefined {
    return this.#failures.values().next().value;
  }

  /** `undefined` if the node is silent. */
  on(node: Node): Copy | undefined {
    return this.#copies.get(node);
  }

  readonly answers = (node: Node): boolean => this.#copies.get(node) !== undefined;

  holds(node: Node, record: FleetRecord): boolean {
    const copy = this.on(node);
    return copy?.record !== undefined && !copy.isRolledBack && digestOf(copy.record) === digestOf(record);
  }

  /** A node that turns a request or a login down is not down, and neither is one that this process may not contact. */
  isDown(node: Node): boolean {
    const failure = this.#failures.get(node);
    const cause = failure?.code === 'UNAVAILABLE' ? failure.cause : failure;
    return cause instanceof RingwayError && SILENCE.has(cause.code);
  }

  async read(nodes: readonly Node[]): Promise<void> {
    for (const node of nodes) this.#copies.set(node, undefined);
    await Promise.all(nodes.map((node) => this.#ask(node, {}, () => this.#get(node))));
  }

  /**
   * Puts a new record on the first of `deciders` that takes it, and only then on the other nodes. Says whether
   * every copy was still as it was read.
   */
  async publish(record: FleetRecord, deciders: readonly Node[], nodes: readonly Node[]): Promise<boolean> {
    const placeOf = ({ id, name }: Node): string => `${id} ${name}`;
    for (const node of deciders.toSorted((a, b) => (placeOf(a) < placeOf(b) ? -1 : 1))) {
      if (!(await this.repair(record, [node]))) return false;
      if (this.holds(node, record)) break;
    }
    return this.repair(record, nodes);
  }

  /** Puts the record on each node that answered with another, and says whether every copy was still as it was read. */
  async repair(record: FleetRecord, nodes: readonly Node[]): Promise<boolean> {
    // A draft that nobody finishes must not keep out a process that knows the nodes by other addresses.
    const ttlMs = record.pending === 'draft' ? record.leaseMs : Infinity;
    let isUnchanged = true;
    const put = async (node: Node, copy: Copy): Promise<Copy> => {
      const bytes = this.#format.encode(record, labelOf(node.id) + eraMarkOf(node.era));
      const version = copy.objection ? undefined : await node.put(this.#key, bytes, ttlMs, copy.version ?? 'absent');
      if (version) return { record, nonce: nonceOf(bytes), version };
      isUnchanged = false;
      return copy;
    };
    // Two members can be one server, as two proxies to one pool are. Relabelling it for each would never end.
    const hasLabel = (node: Node, copy: Copy): boolean =>
      isLabelled(copy, node.id) || this.nodes.some(({ id }) => isLabelled(copy, id));
    await Promise.all(
      nodes.map((node) => {
        const copy = this.on(node);
        const isLacking = copy && !(this.holds(node, record) && hasLabel(node, copy));
        return isLacking && this.#ask(node, copy, () => put(node, copy));
      }),
    );
    return isUnchanged;
  }

  async #get(node: Node): Promise<Copy> {
    // A store whose queue is full is busy, and so checks its server by itself.
    const checked = node
      .checkServer()
      .catch((error: RingwayError) => error.code === 'OVERLOADED' || Promise.reject(error));
    const [, item] = await Promise.all([checked, node.get(this.#key)]);
    if (!item) return {};
    const read = this.#format.decode(item.bytes);
    const content = typeof read === 'string' ? { objection: read } : { record: read };
    const nonce = nonceOf(item.bytes);
    const isRolledBack = node.era !== 0 && !nonce.startsWith(eraMarkOf(node.era), labelOf(node.id).length);
    return { ...content, nonce, version: item.version, isRolledBack };
  }

  /** A node that refuses, because it is full or the login may not, still answers: it keeps the copy that it had. */
  async #ask(node: Node, before: Copy, request: () => Promise<Copy>): Promise<void> {
    try {
      this.#copies.set(node, await request());
    } catch (error) {
      this.#copies.set(node, (error as RingwayError).code === 'REFUSED' ? before : undefined);
      if (!this.#failures.has(node)) this.#failures.set(node, error as RingwayError);
    }
  }
}
