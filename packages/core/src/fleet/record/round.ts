import { RingwayError } from '@ringway/contract';
import type { Node } from '../../node/node.ts';
import type { Lesson } from './aliases.ts';
import { Copies, type Copy } from './copies.ts';
import { digestOf, type Objection, type RecordFormat } from './format.ts';
import { areRivals, compareRecords, conflicts } from './lineage.ts';
import type { Members } from './members.ts';
import { type FleetRecord, type Side, sidesOf } from './record.ts';
import { type Vote, Votes } from './votes.ts';

const OBJECTIONS: Record<Objection, string> = {
  signed: 'is signed, and this process has no fleetSecret',
  unsigned: 'is not signed, and this process has a fleetSecret',
  'another secret': 'is signed with another fleetSecret',
  'a later format': 'was written by a later version of Ringway',
};

/** What all of one process's rounds share. */
export interface RoundTools {
  readonly key: string;
  readonly format: RecordFormat;
  readonly members: Members;
  now(): number;
  /** Learns from the copies which of the process's addresses are members. */
  recognise(copies: Copies): Promise<Lesson>;
}

/** The highest record, what each of its nodes holds, and the votes. `copy` is `undefined` for a silent node. */
export interface Inspection {
  readonly record: FleetRecord | undefined;
  readonly copies: readonly { readonly node: string; readonly copy: Copy | undefined }[];
  readonly votes: readonly Vote[];
}

/** One reading of the record and the votes from every node, and the writes that replace the record. */
export class Round {
  readonly key: string;
  readonly members: Members;
  readonly copies: Copies;
  readonly votes: Votes;
  readonly now: () => number;
  readonly #recognise: RoundTools['recognise'];

  constructor({ key, format, members, now, recognise }: RoundTools) {
    this.key = key;
    this.members = members;
    this.copies = new Copies(key, format);
    this.votes = new Votes(key, now);
    this.now = now;
    this.#recognise = recognise;
  }

  /** Asks those of the nodes that have not been asked, and says whether there were any. */
  async read(nodes: readonly Node[]): Promise<boolean> {
    const asked = new Set(this.copies.nodes);
    const unread = [...new Set(nodes)].filter((node) => !asked.has(node));
    await Promise.all([this.copies.read(unread), ...unread.map((node) => this.votes.read(node))]);
    return unread.length > 0;
  }

  /**
   * Reads the nodes of each higher record that it finds, and gives all the records, highest first. Gives `undefined`
   * if some node turns out to be a member under another address, since a new round must then ask it as that member.
   */
  async find(known: FleetRecord | undefined, own: Side | undefined): Promise<FleetRecord[] | undefined> {
    const { copies } = this;
    const recorded = known ? await this.nodesOf(known) : [];
    await this.read([...recorded, ...(own ? await this.members.nodesOf(own) : [])]);
    for (;;) {
      if ((await this.#recognise(copies)) !== 'nothing') return undefined;
      const found = copies.records;
      // With all its nodes down, what this process remembers gives way to a fleet that lives.
      const isOutlived = known && !this.answers(recorded) && found.some((other) => areRivals(known, other));
      const records = (known && !isOutlived ? [known, ...found] : found).sort((a, b) => compareRecords(b, a));
      const nodes = records[0] ? await this.nodesOf(records[0]) : copies.nodes;
      if (!(await this.read(nodes))) return records;
    }
  }

  async inspect(side: Side): Promise<Inspection | undefined> {
    const records = await this.find(undefined, side);
    if (!records) return undefined;
    const [record] = records;
    const nodes = record ? await this.nodesOf(record) : this.copies.nodes;
    const copies = nodes.map((node) => ({ node: node.name, copy: this.copies.on(node) }));
    return { record, copies, votes: this.votes.all };
  }

  /** Replaces `base` on its own nodes and on the new record's. Gives `undefined` if another process wrote first. */
  async publish(base: FleetRecord | undefined, record: FleetRecord): Promise<FleetRecord | undefined> {
    const { copies } = this;
    const before = base ? await this.nodesOf(base) : [];
    const nodes = [...new Set([...before, ...(await this.nodesOf(record))])];
    const weighed = new Set(copies.records.map(digestOf));
    await this.read(nodes);
    this.checkObjections(nodes);
    // A node that joins may bring a record of its own.
    const strangers = copies.records.filter((found) => !weighed.has(digestOf(found)));
    if (base && strangers.some((found) => compareRecords(found, base) > 0 || conflicts(found, base))) return undefined;
    return (await copies.publish(record, this.answers(before) ? before : nodes, nodes)) ? record : undefined;
  }

  nodesOf(record: FleetRecord): Promise<Node[]> {
    return this.members.nodesOf(...sidesOf(record));
  }

  /** Whether any of the nodes has answered. */
  answers(nodes: readonly Node[]): boolean {
    return nodes.some(this.copies.answers);
  }

  /** Whether any of the record's nodes holds it. */
  async isHeld(record: FleetRecord): Promise<boolean> {
    return (await this.nodesOf(record)).some((node) => this.copies.holds(node, record));
  }

  /** Why there is no view when no node answers, or none takes the record. */
  silence(): RingwayError {
    return this.copies.failure ?? new RingwayError('UNREACHABLE', 'Discovery has not found any node yet');
  }

  checkObjections(nodes: readonly Node[]): void {
    for (const node of nodes) {
      const objection = this.copies.on(node)?.objection;
      if (!objection) continue;
      const message = `The fleet's record on ${node.name} ${OBJECTIONS[objection]}, so the fleet is not used`;
      throw new RingwayError('MISCONFIGURED', message, { node: node.name });
    }
  }
}
