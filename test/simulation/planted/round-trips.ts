import { CONFIRMED, calls, calm, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'conditional-set-of-a-seen-key': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('lateSetOfASeenKey')],
    edits: [['core/src/cache/write/store.ts', 'clock.now()), version)', "clock.now()), 'always')"]],
  },
  'second-try-after-an-outdated-version': {
    family: 'general',
    breaks: CONFIRMED,
    needs: [calls('set')],
    edits: [['core/src/cache/write/store.ts', "else outcomes.push('replaced');", 'else return true;']],
  },
  'second-look-at-an-entry-newer-than-its-mark': {
    family: 'races',
    breaks: 'needless load',
    needs: [theme('newerThanItsMark')],
    edits: [['core/src/cache/read/claims.ts', 'token?.isNews === true', 'false']],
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
        'core/src/cache/lease/put-whole.ts',
        'return spread.cover(filling.nodes)',
        'clock.setTimer(20, () => spread.cover(filling.nodes));\nreturn Promise.resolve(true)',
      ],
    ],
  },
} satisfies PlantedFaults;
