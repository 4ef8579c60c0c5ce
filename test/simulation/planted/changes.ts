import { CONFIRMED, lasting, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'old-before-new': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('deleteDuringCopy')],
    edits: [['core/src/route/migration.ts', '[before.targets, gained]', '[gained, before.targets]']],
  },
  'lease-before-copy': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('deleteDuringCopy')],
    edits: [['core/src/cache/lease/entries.ts', 'old = await this.findOld(key)', 'old = peeked']],
  },
  'fence-on-gained-nodes': {
    family: 'general',
    breaks: CONFIRMED,
    needs: [lasting, ({ change }) => change !== undefined],
    edits: [['core/src/fleet/fences.ts', 'predates(origin, fence) &&', 'false &&']],
  },
  'resuming-the-plan': {
    family: 'races',
    breaks: 'old value after a replayed write',
    needs: [theme('replayAfterCopy')],
    edits: [['core/src/fleet/fleet.ts', 'this.sweep(later,', 'this.sweep([],']],
  },
  'writes-across-two-changes': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('updateAcrossTwoChanges')],
    edits: [['core/src/fleet/fleet.ts', 'this.#changesBegun += changesBegun;', '']],
  },
  'update-follows-the-owner': {
    family: 'races',
    breaks: 'unexpected rejection',
    needs: [theme('ownerLeaves')],
    edits: [['core/src/cache/write/update.ts', 'fleet.route.plan(key).owner !== owner', 'false']],
  },
} satisfies PlantedFaults;
