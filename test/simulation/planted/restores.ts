import type { RestoreScenario } from '../families/restores.ts';
import { CONFIRMED, type Need, type PlantedFault, type PlantedFaults } from '../planted-fault.ts';

const ROLLBACKS = 'core/src/node/rollbacks.ts';

const comesBackBy =
  (how: string): Need =>
  (scenario) =>
    (scenario as RestoreScenario).steps.filter((step) => 'how' in step && step.how === how).length > 2;
const hasFastClock: Need = (scenario) => (scenario as RestoreScenario).fastSlot !== undefined;
const hasAppendOnlyReplicas: Need = (scenario) => (scenario as RestoreScenario).hasAppendOnlyReplicas;

const without = (from: string, to: string, needs: Need[], file = ROLLBACKS): PlantedFault => ({
  family: 'restores',
  breaks: CONFIRMED,
  needs,
  edits: [[file, from, to]],
});

export default {
  'floor-after-rollback': without('this.#rollbacks.floor', '-Infinity', [], 'core/src/node/node.ts'),
  'floor-in-the-note': without('JSON.stringify(this.#known)', 'JSON.stringify({ ...note, floor: undefined })', []),
  'floor-by-fastest-clock': without('reachOf(last, time)', '-Infinity', [hasFastClock]),
  'promotion-despite-append-only': without('facts.isDurable && !isPromoted', 'facts.isDurable', [
    comesBackBy('replica'),
    hasAppendOnlyReplicas,
  ]),
  'same-process-promoted-again': without("promotion === '' ||", 'true ||', [comesBackBy('failback')]),
  'restart-is-no-odd-change': without('isPromoted || hasRestarted', 'isPromoted', [comesBackBy('snapshot')]),
  'append-only-stays-warm': { ...without('facts.isDurable && !isPromoted', 'false', []), breaks: 'needless floor' },
} satisfies PlantedFaults;
