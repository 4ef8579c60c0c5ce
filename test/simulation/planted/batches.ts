import { CONFIRMED, calls, lasting, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'mark-reads-end-with-their-batch': {
    family: 'general',
    breaks: CONFIRMED,
    needs: [calls('invalidateTags'), lasting],
    edits: [
      [
        'core/src/cache/tags/marks.ts',
        'const answers = this.#readAll(',
        'reads &&= this.kept ??= reads;\nconst answers = this.#readAll(',
      ],
    ],
  },
  'second-look-at-a-shared-mark': {
    family: 'races',
    breaks: 'needless load',
    needs: [theme('newerThanBatch')],
    edits: [['core/src/cache/tags/marks.ts', 'earlier?.has(answer) &&', 'false &&']],
  },
} satisfies PlantedFaults;
