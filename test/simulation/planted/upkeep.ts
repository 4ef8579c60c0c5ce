import { CONFIRMED, type PlantedFault, type PlantedFaults, theme } from '../planted-fault.ts';

const RECORD = 'core/src/fleet/record';
const NEEDLESS = 'needless change';

const caughtBy = (plot: string, file: string, from: string, to: string, breaks = CONFIRMED): PlantedFault => ({
  family: 'upkeep-races',
  breaks,
  needs: [theme(plot)],
  edits: [[file, from, to]],
});

export default {
  'a-record-by-default': caughtBy('rollingDeployment', 'wiring/src/coordination.ts', "?? client === 'cache'", ''),
  'members-known-by-label': caughtBy(
    'otherAddresses',
    `${RECORD}/aliases.ts`,
    '(isSole || isLabelled(copy, id))',
    'isSole',
    'no return to service',
  ),
  'objecting-to-a-wish': caughtBy(
    'canary',
    `${RECORD}/votes.ts`,
    'isInForce && this.rivalsOf({ subject, choice }).length === 0',
    'isInForce',
    NEEDLESS,
  ),
  'keeping-nodes-that-answer': caughtBy(
    'scriptWhileIdle',
    `${RECORD}/wishes.ts`,
    'merge(wish, current, kept)',
    'merge(wish, current, [])',
    NEEDLESS,
  ),
  'veto-on-an-ejection': caughtBy(
    'brokenRoute',
    `${RECORD}/ejection.ts`,
    'if (isReported &&',
    'if (false &&',
    NEEDLESS,
  ),
  'half-for-a-lease': caughtBy('cutOffWithTheEjected', `${RECORD}/quorum.ts`, 'counts)) >= 0', 'counts)) >= -9'),
  'majority-for-a-step': caughtBy('evenSplit', `${RECORD}/quorum.ts`, 'counts)) > 0', 'counts)) >= 0'),
  'fence-on-a-returned-node': caughtBy(
    'returnedWithOldEntries',
    `${RECORD}/arrangement.ts`,
    '[...changes, ...returns]',
    'changes',
  ),
  'fence-on-a-stand-in': caughtBy('ejectedTwice', `${RECORD}/arrangement.ts`, '[...changes, ...returns]', 'returns'),
  'generation-after-a-forgotten-ejection': caughtBy(
    'ejectionForgotten',
    `${RECORD}/agreement.ts`,
    '(await mayHideEjection(round, highest, participant))',
    'false',
  ),
  'generation-before-the-ejected-returns': caughtBy(
    'ejectionForgottenWhileDown',
    `${RECORD}/agreement.ts`,
    'isIn(node) && participant',
    'isIn(node) && remembers(node) && participant',
  ),
  'generation-after-a-short-lapse': caughtBy(
    'ejectionJustMissed',
    `${RECORD}/coordinator.ts`,
    'this.#doubted.includes(node)',
    'false',
  ),
  'generation-after-every-copy-is-lost': caughtBy(
    'ejectionForgottenByAll',
    `${RECORD}/agreement.ts`,
    'isIn(node) && participant',
    'isIn(node) && !hasForgotten(node) && participant',
  ),
  'generation-after-a-veto': caughtBy('ejectionAfterAVeto', `${RECORD}/coordinator.ts`, 'subject === id', 'false'),
  'generation-by-the-recorded-wait': caughtBy(
    'ejectionUnknownToACommand',
    `${RECORD}/coordinator.ts`,
    '(ejects?.afterMs ?? 0)',
    'this.upkeep.settings.ejectAfterMs',
  ),
  'recording-a-shorter-wait': caughtBy(
    'ejectionByAHastierProcess',
    `${RECORD}/upkeep.ts`,
    'ejectAfterMs < record.ejects.afterMs',
    'false',
  ),
  'sitting-out-the-longer-wait': caughtBy(
    'ejectionByAHastierProcess',
    `${RECORD}/ejection.ts`,
    'record.ejects?.from ?? 0',
    '0',
  ),
  'waiting-for-a-full-node': caughtBy(
    'fullNodeKeepsItsCopy',
    `${RECORD}/timetable.ts`,
    'round.copies.on(node)?.record && !holds(node)',
    'false',
  ),
} satisfies PlantedFaults;
