import type { Context } from '../context.ts';
import { runningLoader } from '../scope/running-loader.ts';
import type { Scope } from '../scope/scope.ts';
import type { Transactions } from '../scope/transactions.ts';
import type { ReadTerms } from './flight.ts';

/**
 * Adds to a read's terms what follows from where it is made. Inside a loader it bypasses the local tier, or an old
 * copy would be stored in the fleet as part of a new value. Inside a tracked loader it is tracked too.
 */
export function situate(
  { fleet, transactions }: Pick<Context, 'fleet'> & { readonly transactions: Transactions },
  scope: Scope,
  terms: ReadTerms,
): ReadTerms {
  const loader = runningLoader();
  const transaction = transactions.around(scope);
  if (!loader && !transaction) return terms;
  const parent = loader?.dependencies?.owner === fleet ? loader.dependencies : undefined;
  if (!parent) loader?.dependencies?.forfeit('its loader read from another cache, whose writes cannot be followed');
  return { ...terms, local: false, tracked: terms.tracked || parent !== undefined, parent, transaction };
}
