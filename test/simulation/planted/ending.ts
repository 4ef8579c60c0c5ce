import { failingRefreshes, type PlantedFaults, partitions, theme } from '../planted-fault.ts';

export default {
  'failures-reach-waiters': {
    family: 'general',
    breaks: 'endless call',
    needs: [failingRefreshes],
    edits: [['core/src/cache/read/miss.ts', 'for (const flight of flights) flight.result = { error };', '']],
  },
  'handled-refresh-failures': {
    family: 'general',
    breaks: 'unhandled rejection',
    needs: [failingRefreshes],
    edits: [['core/src/cache/read/answers.ts', 'this.#reportHidden(waiter, error)', 'void Promise.reject(error)']],
  },
  'probes-stop-on-close': {
    family: 'general',
    breaks: 'timer after close',
    needs: [partitions],
    edits: [['core/src/node/node.ts', 'this.#health.stop();', '']],
  },
  'aborts-end-the-wait': {
    family: 'races',
    breaks: 'call past its bound',
    needs: [theme('firstCallerLeaves')],
    edits: [['core/src/abortable.ts', 'if (!signal)', 'if (true)']],
  },
  'answered-keys-leave-a-batch': {
    family: 'races',
    breaks: 'endless call',
    needs: [theme('batchBehindLeases')],
    edits: [['core/src/cache/read/miss.ts', 'if (shutOut.length > 0)', 'if (shutOut.length === waiters.length)']],
  },
} satisfies PlantedFaults;
