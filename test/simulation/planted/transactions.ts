import { OLD_PAGE, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'invalidating-at-the-end': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('lateCommit')],
    edits: [
      [
        'core/src/cache/scope/transactions.ts',
        'if (!transaction.open) await send(transaction.invalidations);',
        'await send([]);',
      ],
      [
        'core/src/cache/write/write.ts',
        'transaction?.defer(invalidation);',
        'transaction?.defer(invalidation); if (transaction) return this.#send([invalidation]).then(() => DEFERRED);',
      ],
      ['core/src/cache/write/write.ts', 'transaction?.open ? Promise.resolve(DEFERRED) : ', ''],
    ],
  },
  'invalidating-after-a-throw': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('lateCommit')],
    edits: [
      [
        'core/src/cache/scope/transactions.ts',
        'async () => await work());',
        'async () => await work()).catch((error) => { transaction.invalidations.length = 0; throw error; });',
      ],
    ],
  },
  'nested-transactions-join': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('lateCommit')],
    edits: [
      [
        'core/src/cache/scope/transactions.ts',
        'new Transaction(this.#current.getStore()?.open)',
        'new Transaction(undefined)',
      ],
    ],
  },
  'late-write-invalidates-itself': {
    family: 'page-races',
    breaks: 'old page after a replayed write',
    needs: [theme('straggler')],
    edits: [['core/src/cache/write/write.ts', 'transaction?.open ? Promise', 'transaction ? Promise']],
  },
  'set-is-deferred': {
    family: 'page-races',
    breaks: 'uncommitted row',
    needs: [theme('rollback')],
    edits: [
      ['core/src/cache/write/write.ts', 'return this.#defer(invalidation) ?? this.#store(', 'return this.#store('],
    ],
  },
  'private-loads-are-not-stored': {
    family: 'page-races',
    breaks: 'uncommitted row',
    needs: [theme('rollback')],
    edits: [
      ['core/src/cache/read/acquire.ts', "if (terms.transaction) return withoutLease(waiter, 'private');", ''],
      ['core/src/cache/read/lookup.ts', ' || !this.#mayStore()', ''],
    ],
  },
  'private-loads-are-not-shared': {
    family: 'page-races',
    breaks: 'uncommitted row',
    needs: [theme('waiterBesideTransaction')],
    edits: [['core/src/cache/read/flights.ts', "if (flight.purpose === 'private') return;", '']],
  },
  'no-refresh-in-a-transaction': {
    family: 'page-races',
    breaks: 'uncommitted row',
    needs: [theme('refreshInside')],
    edits: [['core/src/cache/read/read.ts', ' && !transaction;', ';']],
  },
  'no-fill-in-a-transaction': {
    family: 'page-races',
    breaks: 'uncommitted row',
    needs: [theme('fillInside')],
    edits: [['core/src/cache/read/lookup.ts', ' || !this.#mayStore()', '']],
  },
  'own-changes-are-misses': {
    family: 'page-races',
    breaks: 'old row inside a transaction',
    needs: [theme('rollback')],
    edits: [['core/src/cache/scope/transactions.ts', 'this.#names(key) || ', '']],
  },
  'pages-of-own-changes-are-misses': {
    family: 'page-races',
    breaks: 'old row inside a transaction',
    needs: [theme('rollback')],
    edits: [['core/src/cache/scope/transactions.ts', 'entry.marks().some(', '[].some(']],
  },
  'filter-is-passed-by-in-a-transaction': {
    family: 'page-races',
    breaks: 'old row inside a transaction',
    needs: [theme('insertInside')],
    edits: [['core/src/cache/read/miss.ts', 'reply && !terms.transaction ?', 'reply ?']],
  },
} satisfies PlantedFaults;
