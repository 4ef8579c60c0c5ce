/** The default of each option that is not simply off. Durations are milliseconds. */
export const DEFAULTS = {
  // A call
  ttl: 300_000,
  jitter: 0.1,
  absentTtl: 30_000,
  retryAfter: 1000,
  loadTimeout: 30_000,
  leaseTtl: 3000,
  codec: 'msgpack',
  compressAbove: 16_384,
  auditGrace: 1000,
  confirmTimeout: 30_000,

  // A namespace
  maxQueuedLoads: 4096,
  filterErrorRate: 0.01,

  // A cache
  maxDeferred: 100_000,
  maxWaiters: 100_000,
  closeTimeout: 1000,
  localTtl: 5000,
  localMaxEntries: 10_000,
  localMaxBytes: 64 * 1024 * 1024,

  // A fleet
  timeout: 250,
  connectTimeout: 2000,
  probeInterval: 500,
  /** memcached's default item limit of 1 MiB also covers the key and its own overhead. */
  maxValueBytes: 1024 * 1024 - 1024,
  replicas: 1,
  gutterTtl: 10_000,
  discoverEvery: 10_000,
  viewLease: 3000,
  settleFor: 30_000,
  ejectAfter: 30_000,
  switchFor: 300_000,
} as const;
