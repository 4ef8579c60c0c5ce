import type { NodeAddress, StoreSettings } from '@ringway/contract';
import { Pipeline, suspectTls } from '@ringway/wire';
import { type Ask, askThrough, type Command, Inquiry, type Reply } from './command.ts';
import { type Hooks, RedisDriver } from './driver.ts';

/** The ordered path to one Redis server. */
export class RedisPipeline extends Pipeline<Command, Reply> {
  /** `submit`, as a function to hand on. */
  readonly send = (command: Command): void => this.submit(command);
  readonly ask: Ask = askThrough(this.send);
  /** Like `ask`, but gives an error reply as it came. */
  readonly inquire: Ask = askThrough(this.send, Inquiry);

  constructor(address: NodeAddress, settings: StoreSettings, hooks: Hooks) {
    const suspects = suspectTls(address, settings, 'rediss');
    super({ ...hooks, suspects, open: (link) => new RedisDriver(address, settings, hooks, link) }, settings);
  }
}
