import type { Context } from '../context.ts';
import type { Entry } from '../entry/entry.ts';
import type { Loads } from './flights.ts';
import type { HiddenFailures } from './hidden-failures.ts';
import type { Miss } from './request.ts';

type RefreshesContext = Pick<Context, 'shutdown'> & { readonly loads: Loads; readonly hidden: HiddenFailures };

/** Loads keys again in the background, while their readers are served the entry that is there. */
export class Refreshes {
  readonly #context: RefreshesContext;

  constructor(context: RefreshesContext) {
    this.#context = context;
  }

  /** The keys come from one call. Those that this process is loading already are left out. */
  start(due: readonly Miss[]): void {
    const { loads, hidden, shutdown } = this.#context;
    const idle = due.filter(
      ({ request, found }) => !loads.newerThan(loads.calls, request.key) && !loads.holding(found?.entry as Entry),
    );
    if (!idle[0] || shutdown.closing) return;
    const orders = idle.map(({ request, found }) => request.order(found, 'refresh'));
    for (const { order, result } of loads.start(idle[0].request.source(), orders)) {
      void result.then((ended) => ended && 'error' in ended && hidden.report(order.name, ended.error));
    }
  }
}
