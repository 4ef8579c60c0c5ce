import type { RingwayError } from '@ringway/contract';
import { destination, isBoundFor, isSameList, readFleet, type Side } from '@ringway/core';
import type { Coordination } from './coordination.ts';
import type { Listener } from './follower.ts';

/** How many look-ups in a row must give an answer before it is proposed. */
const STEADY_POLLS = 3;
/** How often one answer may get its way. */
const MAX_TURNS = 3;
/** An answer that the record has agreed with for this many look-ups has won, and its later turns are forgiven. */
const RESTING_POLLS = 30;

/** What discovery has said since it last said something else. */
interface Answer {
  readonly side: Side;
  polls: number;
  turns: number;
  /** Whether the record was bound for it at the last look, and whether a change to it has ever begun. */
  agrees: boolean;
  hasBegun: boolean;
  rested: number;
}

/**
 * Proposes what discovery finds, once it has held. An answer has a turn each time the record comes to agree with it.
 * After its first, it overrules another process's discovery only if it leaves more nodes in service, so processes
 * whose answers differ come to rest. One that was replaced while it waited behind another change gets a second turn.
 */
export function followTogether(coordination: Coordination): Listener {
  const { coordinator } = coordination;
  let held: Answer | undefined;
  return async (nodes) => {
    const proposal = coordination.takeAsOwn(nodes);
    if (!held || !isSameList(held.side, proposal))
      held = { side: proposal, polls: 0, turns: 0, agrees: false, hasBegun: false, rested: 0 };
    const answer = held;
    const agrees = (): boolean => {
      const agreed = answer.agrees;
      answer.agrees = coordinator.record !== undefined && isBoundFor(coordinator.record, proposal);
      if (answer.agrees && !agreed) answer.turns++;
      answer.hasBegun ||= answer.agrees && !coordinator.record?.next;
      return answer.agrees;
    };
    answer.polls++;
    answer.rested = answer.agrees ? answer.rested + 1 : 0;
    if (answer.rested > RESTING_POLLS) answer.turns = 1;
    if (!coordinator.record) await coordinator.renew();
    // An announcement is given up at once for the fleet that is still read, so that a wrong answer moves no key.
    const isReverted = coordinator.record?.phase === 'announce' && isSameList(readFleet(coordinator.record), proposal);
    if (agrees() || (answer.polls < STEADY_POLLS && !isReverted) || answer.turns >= MAX_TURNS) return;
    await coordinator.renew();
    const { record } = coordinator;
    if (!record || agrees()) return;
    if (answer.turns > 0) {
      const hasOnlyWaited = answer.turns === 1 && !answer.hasBegun;
      if (!destination(record).discovered || !(hasOnlyWaited || (await coordinator.isBetter(proposal)))) return;
    }
    // The coordinator reports why it cannot reach the record, and the next look-up tries again.
    await coordinator.propose(proposal).catch((error: RingwayError) => {
      if (error.code.startsWith('INVALID') || error.code === 'REFUSED') throw error;
    });
    agrees();
  };
}
