import { LOOPBACK } from '../../port.ts';
import { ADMIN } from '../access.ts';
import type { Member } from '../member.ts';

const KEYS_AT_ONCE = 100;
const COMMANDS_AT_ONCE = 64;
const CONNECTIONS = 16;
const MIGRATE_TIMEOUT_MS = 15_000;

/** Slots on their way from one primary to another, by the steps of `redis-cli --cluster reshard`. */
export class Transfer {
  readonly #slots: readonly number[];
  readonly #from: Member;
  readonly #to: Member;

  constructor(slots: readonly number[], from: Member, to: Member) {
    this.#slots = slots;
    this.#from = from;
    this.#to = to;
  }

  async begin(): Promise<void> {
    await this.#setSlots(this.#to, `IMPORTING ${this.#from.id}`);
    await this.#setSlots(this.#from, `MIGRATING ${this.#to.id}`);
  }

  /** The old owner makes no new keys in these slots, so this ends under traffic too. */
  moveKeys(limit: number): Promise<number> {
    const { port, access } = this.#to;
    const target = [LOOPBACK, port, '', 0, MIGRATE_TIMEOUT_MS, 'REPLACE', 'AUTH2', ADMIN, access.password];
    return this.#from.converse(async (client) => {
      const counts = await Promise.all(this.#slots.map((slot) => client.call('CLUSTER', 'COUNTKEYSINSLOT', slot)));
      let moved = 0;
      for (const slot of this.#slots.filter((_, index) => counts[index] !== 0)) {
        while (moved < limit) {
          const keys = (await client.callBuffer(
            'CLUSTER',
            'GETKEYSINSLOT',
            slot,
            Math.min(KEYS_AT_ONCE, limit - moved),
          )) as Buffer[];
          if (keys.length === 0) break;
          await client.call('MIGRATE', ...target, 'KEYS', ...keys);
          moved += keys.length;
        }
      }
      return moved;
    });
  }

  /** The new owner is told first: otherwise each of the two would send clients to the other. */
  async finish(): Promise<void> {
    await this.moveKeys(Infinity);
    for (const member of [this.#to, this.#from]) await this.#setSlots(member, `NODE ${this.#to.id}`);
  }

  /** Valkey holds a connection after each command until its replicas have it, so several connections share the work. */
  async #setSlots(member: Member, state: string): Promise<void> {
    const lines = this.#slots.map((slot) => `CLUSTER SETSLOT ${slot} ${state}`);
    await Promise.all(
      Array.from({ length: CONNECTIONS }, async () => {
        while (lines.length > 0) await member.run(...lines.splice(0, COMMANDS_AT_ONCE));
      }),
    );
  }
}
