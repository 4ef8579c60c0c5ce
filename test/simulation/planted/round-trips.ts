import { CONFIRMED, calls, calm, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'conditional-set-of-a-seen-key': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('lateSetOfASeenKey')],
    edits: [['core/src/cache/write/store.ts', '        version,\n', "'always',"]],
  },
  'second-try-after-an-outdated-version': {
    family: 'general',
    breaks: CONFIRMED,
    needs: [calls('set')],
    edits: [['core/src/cache/write/store.ts', "this.#note(next ? 'done' : 'replaced', entry)", 'true']],
  },
  'second-look-at-an-entry-newer-than-its-mark': {
    family: 'races',
    breaks: 'needless load',
    needs: [theme('newerThanItsMark')],
    edits: [['core/src/cache/read/acquire.ts', 'token?.wasMissing === true', 'false']],
  },
  'chunks-have-names-of-their-own': {
    family: 'chunks',
    breaks: CONFIRMED,
    needs: [calls('set')],
    edits: [['core/src/cache/entry/manifest.ts', "randomNonce().toString('hex')", "'00'.repeat(12)"]],
  },
  'chunks-come-first': {
    family: 'chunks',
    breaks: 'needless load',
    needs: [calm],
    edits: [
      [
        'core/src/cache/lease/chunks.ts',
        'return spread.cover(filling.nodes)',
        'this.#context.clock.setTimer(20, () => spread.cover(filling.nodes));\nreturn Promise.resolve(true)',
      ],
    ],
  },
} satisfies PlantedFaults;
