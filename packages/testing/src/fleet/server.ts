export type FleetBackend = 'memcached' | 'redis';
export type FleetRuntime = 'containers' | 'processes';

export interface ServerSpec {
  readonly backend: FleetBackend;
  /** The loopback port to serve on. */
  readonly port: number;
  readonly args: readonly string[];
}

/** One life of a node, from its start to its kill. */
export interface Server {
  signal(name: 'SIGSTOP' | 'SIGCONT'): Promise<void>;
  /** Whether every thread is stopped. */
  isFrozen(): Promise<boolean>;
  /** Resolves once the server is gone and its port is free. */
  kill(): Promise<void>;
}

/** Resolves once the server takes requests. */
export type StartServer = (spec: ServerSpec) => Promise<Server>;

/** Reads lines in the format of Linux's `/proc/PID/task/TID/stat`, where the state follows the name in brackets. */
export function allThreadsStopped(stats: readonly string[]): boolean {
  return stats.length > 0 && stats.every((stat) => /\) T /.test(stat));
}
