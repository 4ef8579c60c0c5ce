import { blindPut, CONFIRMED, OWN, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'replica-versions-before-load': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('writeBesideFallback'), ({ replicas }) => replicas > 1],
    edits: [['core/src/cache/lease/lease.ts', 'hold.put(entry)', blindPut('hold.node', 'this.key', 'entry')]],
  },
  'nonce-per-replica': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('latePlaceholder')],
    edits: [
      [
        'core/src/cache/lease/lease.ts',
        'Hold.take(this.#entries, node, this.key, this.#copy())',
        'Hold.take(this.#entries, node, this.key, this.placeholder)',
      ],
    ],
  },
  'gutter-invalidation': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('writeBesideFallback')],
    edits: [['core/src/route/gutter.ts', '[...wave, spare]', 'wave']],
  },
  'deletes-before-reads': {
    family: 'races',
    breaks: OWN,
    needs: [theme('missedDeletes')],
    edits: [
      ['core/src/node/node.ts', 'replay: () => this.replay(),', 'replay: async () => {},'],
      ['core/src/node/node.ts', 'return Promise.reject(this.#stillOwed()).catch(recover);', ';'],
    ],
  },
  'distrust-after-overflow': {
    family: 'races',
    breaks: OWN,
    needs: [theme('missedDeletes')],
    edits: [['core/src/node/node.ts', 'this.deferred.lostAt', '-Infinity']],
  },
  'dropping-a-replica-that-moved-on': {
    family: 'races',
    breaks: 'replicas disagree',
    needs: [theme('rivalFills')],
    edits: [['core/src/cache/lease/lease.ts', "copied === 'replaced' &&", 'false &&']],
  },
  'replace-takes-versions-first': {
    family: 'races',
    breaks: 'replicas disagree',
    needs: [theme('setDuringReplace')],
    edits: [
      [
        'core/src/cache/write/store.ts',
        'if (this.hasConflict) return true;',
        'if (this.hasConflict) return true; hold = await Hold.find(this.#entries, node, key);',
      ],
    ],
  },
  'replace-looks-again': {
    family: 'races',
    breaks: 'replicas disagree',
    needs: [theme('setDuringReplace')],
    edits: [['core/src/cache/write/store.ts', "hold === 'failed' || isAlone", 'true']],
  },
  'skipping-a-failed-node': {
    family: 'races',
    breaks: 'call past its bound',
    needs: [theme('silentNode')],
    edits: [
      ['core/src/node/node.ts', 'if (isNodeFault(error)) this.#health.fault(error);', 'if (isNodeFault(error));'],
    ],
  },
  'owed-keys-are-not-read': {
    family: 'races',
    breaks: OWN,
    needs: [theme('fullQueue')],
    edits: [['core/src/node/node.ts', 'return Promise.reject(this.#stillOwed()).catch(recover);', ';']],
  },
  'catching-up-on-a-healthy-node': {
    family: 'races',
    breaks: 'late replay',
    needs: [theme('fullQueue')],
    edits: [['core/src/node/node.ts', 'else this.#health.catchUp();', '']],
  },
  'next-replica-after-a-full-queue': {
    family: 'races',
    breaks: 'needless load',
    needs: [theme('fullReplica')],
    edits: [
      [
        'core/src/route/read-across.ts',
        '() => fleet.route.readers(key),',
        '() => (first.serving ? [] : fleet.route.readers(key)),',
      ],
    ],
  },
} satisfies PlantedFaults;
