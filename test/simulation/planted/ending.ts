import { failingRefreshes, type PlantedFaults, partitions, theme } from '../planted-fault.ts';

export default {
  'failures-reach-waiters': {
    family: 'general',
    breaks: 'endless call',
    needs: [failingRefreshes],
    edits: [['core/src/cache/read/fill.ts', 'end(load, { error });', '']],
  },
  'handled-refresh-failures': {
    family: 'general',
    breaks: 'unhandled rejection',
    needs: [failingRefreshes],
    edits: [
      ['core/src/cache/read/refreshes.ts', 'hidden.report(order.name, ended.error)', 'Promise.reject(ended.error)'],
    ],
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
    edits: [
      [
        'core/src/cache/read/acquire.ts',
        'if (rest.length === 0) return',
        'if (rest.length === 0 || loading.length > 0) return',
      ],
    ],
  },
} satisfies PlantedFaults;
