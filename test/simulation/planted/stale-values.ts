import { type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'revalidating-stale-values': {
    family: 'races',
    breaks: 'invalidated value served as stale',
    needs: [theme('failedReload')],
    edits: [
      [
        'core/src/cache/read/answers.ts',
        'await this.#hits.fallBack(read)',
        '{ value: this.#hits.decode(read, waiter.old) }',
      ],
      ['core/src/cache/read/answers.ts', 'waiter.hasFallback =', 'waiter.old = found?.entry;\nwaiter.hasFallback ='],
    ],
  },
} satisfies PlantedFaults;
