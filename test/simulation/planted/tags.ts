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
      [
        'core/src/work/shared-work.ts',
        'this.#waiting.delete(key);\n        return work();',
        'return work().finally(() => this.#waiting.delete(key));',
      ],
    ],
  },
  'marks-of-namespaces-above': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('clearAbove')],
    edits: [['core/src/cache/scope/scope.ts', '[...inherited.marks, ...own]', 'own']],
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
    edits: [['core/src/cache/tags/validity.ts', 'entry.tokens[index]?.mark === mark', 'true']],
  },
  'tags-that-a-joiner-names': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('tagNamedLater')],
    edits: [
      [
        'core/src/cache/tags/validity.ts',
        'entry.tokens[index]?.mark === mark',
        'entry.kind === 3 || entry.tokens[index]?.mark === mark',
      ],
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
