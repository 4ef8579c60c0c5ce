import { CONFIRMED, calls, calm, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'deadline-of-a-set': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('lateTimedSet')],
    edits: [
      [
        'core/src/node/node.ts',
        'store.putInTime(key, bytes, Math.min(ttlMs, this.maxTtlMs))',
        "store.put(key, bytes, ttlMs, 'always')",
      ],
    ],
  },
  'failed-sets-wait-for-their-deadline': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('timedSetOnABrokenConnection')],
    edits: [['core/src/node/node.ts', 'store.outlastPut(bytes).then(recover)', 'recover()']],
  },
  'second-try-after-a-missed-deadline': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('timedSetJustTooLate')],
    edits: [['core/src/cache/write/store.ts', "this.#note(isDone ? 'done' : 'replaced', entry)", 'true']],
  },
  'abortable-sets-take-versions': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('abortedTimedSet')],
    edits: [['core/src/cache/write/write.ts', '!terms.signal &&', '']],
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
