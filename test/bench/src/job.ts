export type BareName =
  'Ringway meta' | 'Ringway memjs' | 'Ringway Redis' | 'memcache' | 'memjs' | 'node-redis' | 'ioredis';

export type ClusterName = 'Ringway cluster' | 'Ringway without WAIT' | 'node-redis cluster' | 'ioredis cluster';

export type CacheName =
  | 'Ringway cache'
  | 'Ringway cache, memjs'
  | 'Ringway cache, meta'
  | 'Ringway uncompressed'
  | 'Ringway local tier'
  | 'Ringway tagged'
  | 'Ringway fixed'
  | 'cache-manager'
  | 'bentocache'
  | 'bentocache memory'
  | 'cachified'
  | 'layered-loader'
  | 'memcache with JSON';

export type ClientName = BareName | ClusterName | CacheName;
export type PageName =
  'Ringway plain' | 'Ringway beside tracking' | 'Ringway tracked page' | 'Ringway tagged page' | 'release 0.2.0';
export type LocalName = 'Ringway lru' | 'Ringway default' | 'lru-cache';

export interface Address {
  readonly host: string;
  readonly port: number;
}

/**
 * Requests to a server. A `set` goes round keys that the client has written. An `insert` sets a key that was never used
 * before, and a `fill` misses, loads and stores one. `mixed` work is for caches: it reads, sets and deletes skewed keys.
 */
export interface RequestJob {
  readonly kind: 'requests';
  readonly client: ClientName;
  readonly work: 'get' | 'set' | 'insert' | 'batch' | 'fill' | 'mixed';
  readonly valueBytes: number;
  /** Makes a cache store text, as bare clients do, instead of records. */
  readonly text?: boolean;
  /** Leaves Ringway's timeouts and its limit on a value's size as they are by default. */
  readonly defaults?: boolean;
  /** How many keys one operation reads. */
  readonly batch: number;
  /** Operations go round this many keys. */
  readonly keys: number;
}

export interface LocalJob {
  readonly kind: 'local';
  readonly client: LocalName;
  readonly work: 'get' | 'set' | 'mixed';
  readonly entries: number;
  readonly expiring: boolean;
}

export interface RingJob {
  readonly kind: 'ring';
  readonly client: 'Ringway ring' | 'hashring';
  readonly nodes: number;
}

/** Hits on pages. A tracked or a tagged page depends on `rows` rows of its own, and the others on nothing. */
export interface PageJob {
  readonly kind: 'pages';
  readonly client: PageName;
  readonly pages: number;
  readonly rows: number;
  /** The URL of another build of Ringway, to run in place of this one. */
  readonly entry?: string;
}

/** What one worker process is timed on. */
export type Job = RequestJob | PageJob | LocalJob | RingJob;

/** One turn of one worker. Work that is synchronous has no latencies. */
export interface Sample {
  readonly operations: number;
  readonly perSecond: number;
  /** User and system time for one operation, on all threads. A worker gives its own, and the race adds the servers'. */
  readonly cpuUs: number;
  /** The servers' part of `cpuUs`. */
  readonly serverCpuUs?: number;
  readonly p50Us?: number;
  readonly p99Us?: number;
  readonly bytesPerEntry?: number;
  /** Requests made of the nodes for one operation, before a connection merges them. */
  readonly requests?: number;
}

export function isRingway(client: string): boolean {
  return client.startsWith('Ringway');
}
