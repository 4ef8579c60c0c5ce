import { blindPut, CONFIRMED, calls, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'tokens-before-load': {
    family: 'general',
    breaks: CONFIRMED,
    needs: [calls('invalidateTags')],
    edits: [
      [
        'core/src/cache/read/miss.ts',
        'await this.#callLoader(flights));',
        'await this.#callLoader(flights).then(async (loaded) => { for (const { lease, read } of flights) if (lease) lease.placeholder = { change: lease.placeholder.change, startedAt: lease.placeholder.startedAt, tokens: (await this.#marks.acquireAll(read.terms)) ?? [] }; return loaded; }));',
      ],
    ],
  },
  'leased-marks': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('lateRequest')],
    edits: [
      [
        'core/src/cache/tags/marks.ts',
        'await lease.fill(mark)',
        `(await Promise.all(fleet.route.plan(key).targets.map((node) => ${blindPut('node', 'key', 'mark')})), 'done')`,
      ],
    ],
  },
  'unsent-mark-reads': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('slowMark')],
    edits: [
      ['core/src/cache/tags/mark-reader.ts', 'this.#unsent = new Map();', ';'],
      [
        'core/src/cache/tags/mark-reader.ts',
        'batch.end();',
        'for (const { key } of reads) this.#unsent.delete(key);\nbatch.end();',
      ],
      ['core/src/cache/tags/mark-reader.ts', 'batch.isSent = true;', ''],
    ],
  },
  'marks-of-namespaces-above': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('clearAbove')],
    edits: [
      ['core/src/cache/scope/scope.ts', '[...inherited.marks, ...own]', 'own'],
      ['core/src/cache/lease/clearing.ts', 'isSession))', 'isSession) && path === pathOf(key))'],
    ],
  },
  'invalidation-overtakes-a-set': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('unawaitedSet')],
    edits: [['core/src/cache/write/invalidate.ts', 'isOvertaken = true;', '']],
  },
  'tags-that-a-read-names': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('tagNamedLater')],
    edits: [['core/src/cache/tags/validity.ts', 'first[index] === mark', 'true']],
  },
  'tags-that-a-joiner-names': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('tagNamedLater')],
    edits: [
      ['core/src/cache/tags/validity.ts', 'first[index] === mark', 'entry.kind === 3 || first[index] === mark'],
      ['core/src/cache/read/flights.ts', 'marks === this.marks ||', 'true ||'],
    ],
  },
  'refresh-keeps-named-tags': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('untaggedRefresh')],
    edits: [['core/src/cache/tags/predictions.ts', ', ...listed.filter(isNamed)', '']],
  },
} satisfies PlantedFaults;
