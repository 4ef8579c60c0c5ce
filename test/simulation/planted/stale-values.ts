import { type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'revalidating-stale-values': {
    family: 'races',
    breaks: 'invalidated value served as stale',
    needs: [theme('failedReload')],
    edits: [
      ['core/src/cache/read/miss.ts', 'await hits.fallBack(request)', 'hits.decode(request, old)'],
      [
        'core/src/cache/read/miss.ts',
        'const { request } = waiter;',
        'const { request, found: { entry: old } } = waiter;',
      ],
    ],
  },
} satisfies PlantedFaults;
