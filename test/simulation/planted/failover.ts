import { CONFIRMED, lasting, OWN, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'waiting-for-replicas': {
    family: 'failover',
    breaks: CONFIRMED,
    needs: [theme('killed'), lasting],
    edits: [['redis/src/group/barrier.ts', 'if (this.#lacksWait) return true;', 'return true;']],
  },
  'a-write-before-wait': {
    family: 'failover',
    breaks: CONFIRMED,
    needs: [theme('killed'), lasting],
    edits: [['redis/src/scripts.ts', "redis.call('SET', KEYS[1], '')", '']],
  },
  'counting-detached-replicas': {
    family: 'failover',
    breaks: CONFIRMED,
    needs: [theme('deposed'), lasting],
    edits: [['redis/src/group/replica-count.ts', '!failed || !isListFresh', 'false']],
  },
  'a-bystander-stands-in-for-no-replica': {
    family: 'failover',
    breaks: CONFIRMED,
    needs: [theme('bystander')],
    edits: [['redis/src/group/barrier.ts', 'replicas.haveReached(target)', 'acknowledged >= step']],
  },
  'staying-with-one-cluster': {
    family: 'failover',
    breaks: CONFIRMED,
    needs: [theme('seedInAnotherCluster')],
    edits: [['redis/src/group/lookout.ts', '!isSameGroup(this.view, view)', 'false']],
  },
  'debts-follow-their-slots': {
    family: 'failover',
    breaks: OWN,
    needs: [theme('killed'), lasting],
    edits: [['core/src/shards/shard-node.ts', 'if (heir === this) continue;', 'continue;']],
  },
  'redirected-reads-mind-debts': {
    family: 'failover',
    breaks: OWN,
    needs: [theme('redirectedRead')],
    edits: [['core/src/shards/shard-node.ts', '!wasOwed || this.#handovers === handovers', 'true']],
  },
  'unreplicated-deletes-are-owed': {
    family: 'failover',
    breaks: OWN,
    needs: [theme('redirectedRead')],
    edits: [['core/src/shards/shard-node.ts', ' || this.#unreplicated.has(key)', '']],
  },
  'tags-after-an-unreplicated-delete': {
    family: 'failover',
    breaks: 'old page after a replayed write',
    needs: [theme('renderAfterFailover')],
    edits: [['core/src/cache/write/owed-marks.ts', 'node.isOwed(key)', 'node.deferred.has(key)']],
  },
} satisfies PlantedFaults;
