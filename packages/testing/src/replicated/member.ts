import { ADMIN, WATCHER } from './access.ts';
import { RedisServer } from './redis-server.ts';
import { NEVER_MS } from './settings.ts';

/** A primary or a replica, with the fault that the test has put on its replication. */
export class Member extends RedisServer {
  fault: 'lagging' | 'detached' | 'deposed' | undefined;

  /** Whether it answers, and hears from its peers. */
  get inTouch(): boolean {
    return this.state === 'running' && this.fault !== 'deposed';
  }

  /** The lines of configuration that every primary and replica has. */
  get config(): string[] {
    return [
      'save ""',
      `masteruser ${ADMIN}`,
      `masterauth ${this.access.password}`,
      // A diskless first copy waits for more replicas, and then up to a second for an acknowledgement.
      'repl-diskless-sync no',
      // A cluster hides a replica until something has been replicated to it.
      'repl-ping-replica-period 1',
    ];
  }

  /**
   * A pause of writes also holds those from the primary. It would hold a sentinel's PUBLISH too, and the PINGs
   * behind it, so that one is refused instead.
   */
  async lag(): Promise<void> {
    await this.run(`ACL SETUSER ${WATCHER} -publish`, `CLIENT PAUSE ${NEVER_MS} WRITE`);
    this.fault ??= 'lagging';
  }

  /** The link is closed before a pause ends, which discards the writes that it held. */
  async detach(): Promise<void> {
    await this.run('CONFIG SET masterauth detached', 'CLIENT KILL TYPE master', 'CLIENT UNPAUSE');
    this.fault = 'detached';
  }

  /** Undoes `lag` and `detach`. */
  async mend(): Promise<void> {
    await this.run(`CONFIG SET masterauth ${this.access.password}`, 'CLIENT UNPAUSE', `ACL SETUSER ${WATCHER} +@all`);
    this.fault = undefined;
  }
}
