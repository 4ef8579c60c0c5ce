import { RingwayError } from '@ringway/contract';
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
    this.#adopt(found);
    const foreign = new Map<string, boolean>();
    for (const id of await members.idsOf(...strange.flatMap(sidesOf))) foreign.set(id, !ours || !inUse.includes(id));
    if (ours && this.#addresses.size === 0) for (const id of inUse) foreign.set(id, false);
    for (const id of ours ? inheritedIn(ours, directory) : []) foreign.set(id, true);
    for (const [id, isForeign] of foreign) this.#setForeign(id, isForeign);
    if (this.version === before) return 'nothing';
    return ours ? 'addresses' : 'another record';
  }

  /**
   * What a record's `inherited` must say once this process has changed its list. If the process knows none of the
   * members by the record's address, its own new nodes must not lead later processes to those addresses.
   */
  inheritedAfter(record: FleetRecord, inUse: readonly string[], directory: Directory): string[] {
    const isAllInherited = inUse.every((id) => this.#addresses.has(id) || this.#foreign.has(id));
    return inUse.filter((id) => isAllInherited || inheritedIn(record, directory).includes(id));
  }

  /** Drops each alias whose member has left, or whose address has become a member itself. */
  keepFor(inUse: readonly string[]): void {
    this.#drop(
      (member, address) => !inUse.includes(member) || (inUse.includes(address) && !this.#addresses.has(address)),
    );
  }

  /** Drops the alias of each member whose recorded address the process now lists too, or its list would name that member twice. */
  yieldTo(own: readonly string[]): void {
    this.#drop((member) => own.includes(member) && this.memberAt(member) === member);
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

  /** The members whose labels were found on other addresses of this process than it uses for them, with those addresses. */
  #match(inUse: readonly string[], copies: Copies, directory: Directory, isOurs: boolean): Map<string, string> {
    const found = new Map<string, string>();
    const isSole = !isOurs && inUse.length === 1 && copies.nodes.every(({ id }) => id === copies.nodes[0]?.id);
    for (const node of copies.nodes) {
      const [copy, address] = [copies.on(node), this.addressOf(node.id)];
      // A server that was started from a member's snapshot has its label, but is a new node.
      if (!copy?.record || (isOurs && copy.isRolledBack) || !directory.isOwn(address)) continue;
      if (inUse.includes(node.id) && isLabelled(copy, node.id)) continue;
      const member = inUse.find((id) => (isSole || isLabelled(copy, id)) && !found.has(id));
      if (member) found.set(member, address);
    }
    // Each member keeps an address of its own: two may trade theirs, but one that is cloned or listed twice takes none.
    const isOneToOne = ([member, address]: [string, string]): boolean => {
      const [former, displaced] = [this.addressOf(member), this.memberAt(address)];
      const isFree = !directory.isOwn(former) || [...found.values()].includes(former);
      return isFree && (!inUse.includes(displaced) || found.has(displaced));
    };
    for (;;) {
      const clash = [...found].find((match) => !isOneToOne(match));
      if (!clash) return found;
      found.delete(clash[0]);
    }
  }

  #adopt(found: ReadonlyMap<string, string>): void {
    const taken = [...found.values()];
    this.#drop((member, address) => (found.has(member) || taken.includes(address)) && found.get(member) !== address);
    for (const [member, address] of found) {
      if (this.addressOf(member) === address) continue;
      this.#addresses.set(member, address);
      this.version++;
    }
  }

  #drop(isOver: (member: string, address: string) => boolean): void {
    for (const [member, address] of this.#addresses) {
      if (!isOver(member, address)) continue;
      this.#addresses.delete(member);
      this.version++;
    }
  }

  #setForeign(id: string, isForeign: boolean): void {
    if (this.#foreign.has(id) === isForeign) return;
    if (isForeign) this.#foreign.add(id);
    else this.#foreign.delete(id);
    this.version++;
  }
}

/** The record's inherited members, unless this process lists one of them and so belongs where they do. */
function inheritedIn({ inherited = [] }: FleetRecord, directory: Directory): readonly string[] {
  return inherited.some((id) => directory.isOwn(id)) ? [] : inherited;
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
