import { CONFIRMED, calls, lasting, type Need, OLD_PAGE, type PlantedFaults } from '../planted-fault.ts';

const WATCH = 'core/src/cache/adapters/watch.ts';
const BATCHES = 'core/src/cache/memoize/batches.ts';

const checkouts: Need = ({ steps }) => steps.some(({ kind }) => (kind as string) === 'checkout');

export default {
  'keyv-set-loses-to-a-delete': {
    family: 'keyv',
    breaks: CONFIRMED,
    edits: [[WATCH, 'entry?.lineage === lineages.get(node) && ', '']],
  },
  'keyv-set-loses-to-a-clear': {
    family: 'keyv',
    breaks: CONFIRMED,
    needs: [calls('clear')],
    edits: [[WATCH, 'isCleared || ', '']],
  },
  'keyv-set-answers-the-oldest-miss': {
    family: 'keyv',
    breaks: CONFIRMED,
    edits: [
      [
        'integrations/src/keyv/open-misses.ts',
        'const [oldest] = misses.watches;',
        'const oldest = misses.watches.at(-1);',
      ],
    ],
  },
  'keyv-watches-every-replica': {
    family: 'keyv',
    breaks: CONFIRMED,
    needs: [({ replicas, outsider }) => replicas > 1 && outsider],
    edits: [[WATCH, '!known.every(', '!known.slice(0, 1).every(']],
  },
  'batch-tracks-each-call': {
    family: 'memoize',
    breaks: OLD_PAGE,
    needs: [lasting],
    edits: [
      [
        BATCHES,
        '{ name, terms, resolve }',
        '{ name, terms: { ...terms, parent: (batch.calls[0]?.terms ?? terms).parent }, resolve }',
      ],
    ],
  },
  'batch-keeps-to-one-transaction': {
    family: 'memoize',
    breaks: 'uncommitted row',
    needs: [checkouts],
    edits: [[BATCHES, 'this.#batchFor(terms.transaction, name)', 'this.#batchFor(undefined, name)']],
  },
} satisfies PlantedFaults;
