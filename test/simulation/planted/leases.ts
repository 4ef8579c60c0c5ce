import { blindPut, CONFIRMED, calm, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'conditional-fill': {
    family: 'general',
    breaks: CONFIRMED,
    edits: [
      [
        'core/src/cache/lease/lease.ts',
        'this.#first.replace(entry)',
        blindPut('this.#first.node', 'this.key', 'entry'),
      ],
    ],
  },
  'conditional-set': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('lateRequest')],
    edits: [['core/src/cache/write/store.ts', 'hold?.replace(entry)', blindPut('node', 'key', 'entry')]],
  },
  'conditional-update': {
    family: 'general',
    breaks: 'lost update',
    needs: [calm],
    edits: [['core/src/cache/write/update.ts', 'hold.replace(stored)', blindPut('node', 'key', 'stored')]],
  },
  'late-joiners': {
    family: 'general',
    breaks: CONFIRMED,
    edits: [['core/src/cache/read/flights.ts', 'load.call > calls', 'true']],
  },
  'waiting-for-a-lease': {
    family: 'general',
    breaks: 'needless load',
    needs: [calm],
    edits: [['core/src/cache/read/acquire.ts', 'entry && isLeased(entry, clock.now())', 'false']],
  },
  'replace-needs-a-value': {
    family: 'races',
    breaks: 'revived key',
    needs: [theme('saveDuringLogout')],
    edits: [
      [
        'core/src/cache/write/replace.ts',
        'hasConflict ||=',
        "await node.put(key, entry.bytes, 60000, 'absent').catch(() => {});\nhasConflict ||=",
      ],
    ],
  },
} satisfies PlantedFaults;
