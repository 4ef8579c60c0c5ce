import { type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'releasing-stray-leases': {
    family: 'races',
    breaks: 'call past its bound',
    needs: [theme('resetLease')],
    edits: [['core/src/cache/lease/strays.ts', 'if (this.#stopped || ', 'if (true || ']],
  },
  'notice-of-an-unstored-value': {
    family: 'races',
    breaks: 'call past its bound',
    needs: [theme('unstoredValue')],
    edits: [['core/src/cache/read/waiting.ts', 'waiter.stopWaiting();', ';']],
  },
  'limit-on-loads-awaited': {
    family: 'races',
    breaks: 'call past its bound',
    needs: [theme('constantWrites')],
    edits: [['core/src/cache/read/waiter.ts', 'this.leasesAwaited <= MAX_LOADS_AWAITED', 'true']],
  },
  'one-unleased-load-at-a-time': {
    family: 'races',
    breaks: 'loads at once',
    needs: [theme('slowLoadWithoutNodes')],
    edits: [['core/src/cache/read/flights.ts', 'this.#unleased.get(flight.read.key)', 'undefined']],
  },
  'priority-for-updates': {
    family: 'races',
    breaks: 'call past its bound',
    needs: [theme('distantUpdater')],
    edits: [['core/src/cache/write/update.ts', 'await isBusy', 'false']],
  },
  'limit-on-lost-claims': {
    family: 'races',
    breaks: 'call past its bound',
    needs: [theme('constantWrites')],
    edits: [['core/src/cache/read/waiter.ts', 'this.lostClaims >= MAX_LOST_CLAIMS', 'false']],
  },
  'limit-on-lost-marks': {
    family: 'races',
    breaks: 'call past its bound',
    needs: [theme('constantWrites')],
    edits: [['core/src/cache/tags/marks.ts', '++losses === MAX_LOSSES', 'false']],
  },
} satisfies PlantedFaults;
