import { RingwayError } from '@ringway/contract';
import type { Node } from '../../node/node.ts';
import { type Copies, type Copy, isLabelled } from './copies.ts';
import type { Directory } from './directory.ts';
import { digestOf } from './format.ts';
import { compareRecords } from './lineage.ts';
import type { Members } from './members.ts';
import { type FleetRecord, type List, readFleet, sidesOf } from './record.ts';

/** What a round has learnt: nothing, another address for a member, or that its nodes now hold an unrelated record. */
export type Lesson = 'nothing' | 'addresses' | 'another record';

/**
 * Which of this process's addresses lead to members that the record spells differently, as `localhost` and
 * `127.0.0.1` or a tunnel and its far end do. Each copy of the record is labelled with the member that holds it.
 */
export class Aliases {
  /** Grows with each change, so that what was worked out from the aliases can be worked out again. */
  version = 0;
  /** For a member's id, the id of the address by which this process reaches it. */
  readonly #addresses = new Map<string, string>();
  /** Members of a record that lists none of this process's addresses. They may belong to another environment. */
  readonly #foreign = new Set<string>();

  addressOf(member: string): string {
    return this.#addresses.get(member) ?? member;
  }

  memberAt(address: string): string {
    for (const [member, own] of this.#addresses) if (own === address) return member;
    return address;
  }

  isForeign(member: string): boolean {
    return this.#foreign.has(member) && !this.#addresses.has(member);
  }

  /** Must see each copy before any host that its record names is contacted. */
  async learn(copies: Copies, members: Members, directory: Directory): Promise<Lesson> {
    const before = this.version;
    const records = copies.records.sort((a, b) => compareRecords(b, a));
    const strange: FleetRecord[] = [];
    for (const record of records) if (!(await this.#isOurs(record, copies, members))) strange.push(record);
    const ours = records.find((record) => !strange.includes(record));
    const record = ours ?? records[0];
    if (!record) return 'nothing';
    const inUse = await members.idsOf(...sidesOf(record));
    const found = this.#match(inUse, copies, directory, ours !== undefined);
    if (!ours) await checkCover(record, found.size, members, directory);
    for (const [member, address] of found) this.#set(member, address);
    for (const id of await members.idsOf(...strange.flatMap(sidesOf)))
      this.#setForeign(id, !ours || !inUse.includes(id));
    if (ours && this.#addresses.size === 0) for (const id of inUse) this.#setForeign(id, false);
    if (this.version === before) return 'nothing';
    return ours ? 'addresses' : 'another record';
  }

  /** Drops each alias whose member has left, or whose address has become a member itself. */
  keepFor(inUse: readonly string[]): void {
    for (const [member, address] of this.#addresses) {
      if (inUse.includes(member) && !inUse.includes(address)) continue;
      this.#addresses.delete(member);
      this.version++;
    }
  }

  /** Whether the record lists, now or in its history, a node on which it was found, or was written for that node. */
  async #isOurs(record: FleetRecord, copies: Copies, members: Members): Promise<boolean> {
    const holders = copies.nodes.filter((node) => {
      const held = copies.on(node)?.record;
      return held && digestOf(held) === digestOf(record);
    });
    if (holders.some((node) => isLabelled(copies.on(node) as Copy, node.id))) return true;
    const lists: List[] = [...record.links, ...sidesOf(record)];
    const listed = await Promise.all(lists.map((list) => members.idsOf(list).catch((): string[] => [])));
    return holders.some(({ id }) => listed.some((ids) => ids.includes(id)));
  }

  /** The members whose labels were found on this process's own addresses, with those addresses. */
  #match(inUse: readonly string[], copies: Copies, directory: Directory, isOurs: boolean): Map<string, string> {
    const found = new Map<string, string>();
    const strangers = copies.nodes.filter(({ id }) => !inUse.includes(id) && directory.isOwn(this.addressOf(id)));
    const isSole = !isOurs && inUse.length === 1 && copies.nodes.every(({ id }) => id === copies.nodes[0]?.id);
    const isAt = (member: string, node: Node): boolean => {
      const copy = copies.on(node);
      // A server that was started from a member's snapshot has its label, but is a new node.
      if (!copy?.record || (isOurs && copy.isRolledBack)) return false;
      const address = this.addressOf(node.id);
      const isFree = address === member || !directory.isOwn(this.addressOf(member));
      return isFree && (isSole || isLabelled(copy, member));
    };
    for (const member of strangers.length > 0 ? inUse : []) {
      const node = strangers.find((each) => isAt(member, each));
      if (node) found.set(member, this.addressOf(node.id));
    }
    return found;
  }

  #set(member: string, address: string): void {
    if (this.addressOf(member) === address && this.memberAt(address) === member) return;
    this.#addresses.delete(this.memberAt(address));
    if (member !== address) this.#addresses.set(member, address);
    this.version++;
  }

  #setForeign(id: string, isForeign: boolean): void {
    if (this.#foreign.has(id) === isForeign) return;
    if (isForeign) this.#foreign.add(id);
    else this.#foreign.delete(id);
    this.version++;
  }
}

/** A process that has fewer addresses than a strange record has members cannot be reaching that fleet. */
async function checkCover(record: FleetRecord, matched: number, members: Members, directory: Directory): Promise<void> {
  const [own, fleet] = [directory.own(), readFleet(record)];
  const [ours, theirs] = [own ? await members.idsOf(own) : [], await members.idsOf(fleet)];
  if (record.pending === 'draft' && matched < theirs.length) {
    throw new RingwayError('UNAVAILABLE', "Another process is making the fleet's record");
  }
  if (matched === 0 || ours.length < theirs.length) throw foreignError(fleet.url);
}

export function foreignError(name: string): RingwayError {
  const problem = `The fleet's record lists ${name}, and none of this process's addresses, so that is not contacted`;
  const remedy =
    "If these servers were restored from another environment's snapshot, empty them or set coordinate to a new name. Otherwise put the record's addresses into the URL";
  return new RingwayError('MISCONFIGURED', `${problem}. ${remedy}`, { node: name });
}
