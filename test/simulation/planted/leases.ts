import { blindPut, CONFIRMED, calm, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'conditional-fill': {
    family: 'general',
    breaks: CONFIRMED,
    edits: [
      [
        'core/src/cache/lease/lease.ts',
        '(this.#first as Hold).put(entry)',
        `${blindPut('this.#first.node', 'this.key', 'entry')}.then((outcome) => (this.#first.outcome = outcome))`,
      ],
    ],
  },
  'conditional-set': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('lateRequest')],
    edits: [['core/src/cache/write/store.ts', 'hold?.put(entry)', blindPut('node', 'key', 'entry')]],
  },
  'aborted-sets-store-nothing': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('abortedSet')],
    edits: [['core/src/cache/write/store.ts', 'this.#write.signal?.aborted === true', 'false']],
  },
  'conditional-update': {
    family: 'general',
    breaks: 'lost update',
    needs: [calm],
    edits: [['core/src/cache/write/update.ts', 'hold.put(stored)', blindPut('node', 'key', 'stored')]],
  },
  'late-joiners': {
    family: 'general',
    breaks: CONFIRMED,
    edits: [['core/src/cache/read/flights.ts', 'flight.call > calls', 'true']],
  },
  'waiting-for-a-lease': {
    family: 'general',
    breaks: 'needless load',
    needs: [calm],
    edits: [['core/src/cache/read/acquire.ts', 'entry && isLeased(entry, now)', 'false']],
  },
  'replace-needs-a-value': {
    family: 'races',
    breaks: 'revived key',
    needs: [theme('saveDuringLogout')],
    edits: [
      [
        'core/src/cache/write/store.ts',
        "this.hasConflict ||= outcome === 'replaced'",
        "await node.put(key, entry.bytes, 60000, 'absent').catch(() => {});\nthis.hasConflict ||= outcome === 'replaced'",
      ],
    ],
  },
} satisfies PlantedFaults;
