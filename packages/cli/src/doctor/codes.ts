/** The problems with which a node cannot serve. */
const FAILURES = {
  NO_CAS: "memcached runs with -C, or a write's condition was ignored",
  NO_PUB_SUB: 'the bus is a proxy that passes only commands with a key',
  CLUSTER_NODE: 'a plain redis:// leads to a node of a cluster',
  NOT_PRIMARY: 'what should be a primary is a replica or a sentinel',
  UNCONFIRMED: 'a replica did not acknowledge the test write',
  UNOWNED_SLOTS: "some of a cluster's slots have no owner",
  SLOW: 'a round trip takes longer than the timeout',
};

const WARNINGS = {
  SLOW: 'a round trip takes over half of the timeout',
  SMALL_ITEM_LIMIT: 'the server has no room for a value of maxValueBytes',
  NO_EVICTION: 'the server refuses writes once it is full',
  PARTIAL_EVICTION: 'Redis never evicts keys without an expiry',
  NO_MEMORY_LIMIT: 'Redis has no maxmemory',
  NO_IDENTITY: 'a restart or a failover of Redis can go unnoticed',
  SNAPSHOTS: "a restart leaves a cache cold, and revives a router's keys",
  PROXY: "memcached's proxy needs routes that cannot be checked",
  GARNET: 'Garnet needs flags that cannot be checked',
  OLD_VERSION: 'the server is older than Ringway needs',
  SETTINGS_HIDDEN: 'the server does not show its settings',
  IN_PROCESS: 'memory:// has no server to check',
  NO_REPLICA: 'no healthy replica could take over from a primary',
  REPLICA_DETACHED: "a replica's link to its primary is down",
  DEPOSED: 'a listed replica acts as a primary',
  DISAGREES: 'a host of the URL names other primaries than the rest do',
  FULL_COVERAGE: 'one dead shard stops the whole cluster',
  PRIMARY_CONFIRMS: 'confirm=primary lets a failover undo an invalidation',
};

export type FailureCode = keyof typeof FAILURES;
export type WarningCode = keyof typeof WARNINGS;

export const CODES_HELP = `
Failures, by their code in --json, besides those of a failed request:
${list(FAILURES)}

Warnings:
${list(WARNINGS)}

The cache can do without a replica, a sentinel or one host of a cluster's URL,
so their failures count as warnings.`;

function list(meanings: Readonly<Record<string, string>>): string {
  return Object.entries(meanings)
    .map(([code, meaning]) => `  ${code.padEnd(18)}${meaning}`)
    .join('\n');
}
