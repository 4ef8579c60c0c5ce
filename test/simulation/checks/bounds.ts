import { DEFAULTS } from '@ringway/options';
import type { Coverage } from '../checks.ts';
import type { Violation } from '../history.ts';
import { type Call, LOAD_TIMEOUT_MS, type Scenario, TIMEOUT_MS } from '../scenario.ts';
import type { World } from '../world/world.ts';

/** For the requests that a call makes in a row, across replicas, marks and rings, each of which may take a timeout. */
const READING_MS = 15 * TIMEOUT_MS;
/** A write may also wait for a mark's dead lease, for its turn, and for its rivals. */
const WRITING_MS = 50 * TIMEOUT_MS;

/** Under a record, these calls also wait for every process to learn of them, for six view leases at most. */
const TELLING: Partial<Record<Call['name'], number>> = {
  clear: 6 * DEFAULTS.viewLease,
  rebuild: 6 * DEFAULTS.viewLease,
};

/** What docs/limits.md allows a call, under any faults. */
function boundMs({ policy, isCoordinated }: Scenario & { isCoordinated?: boolean }, { name, takesMs }: Call): number {
  if (name === 'get' || name === 'getMany') return READING_MS;
  if (name === 'update' || name === 'count') return WRITING_MS + LOAD_TIMEOUT_MS + takesMs;
  if (!name.startsWith('getOrLoad')) return WRITING_MS + takesMs + ((isCoordinated && TELLING[name]) || 0);
  const othersMs = LOAD_TIMEOUT_MS + policy.leaseTtl;
  const queueMs = policy.maxConcurrentLoads ? LOAD_TIMEOUT_MS : 0;
  return othersMs + queueMs + LOAD_TIMEOUT_MS + 2 * READING_MS;
}

/** Each call ends within its bound, and the moment that its signal aborts. */
export function* checkBounds({ history, scenario }: World, coverage: Coverage): Iterable<Violation> {
  for (const { client, call, start, end, aborted } of history.spans) {
    if (aborted) coverage['aborted calls']++;
    const allowedMs = Math.min(call.withinMs ?? boundMs(scenario, call), call.abortsAfterMs ?? Infinity);
    if (end.ms - start.ms <= allowedMs) continue;
    const detail = `${client.name}'s ${call.name} from ${start.ms} took ${end.ms - start.ms} ms, of ${allowedMs} allowed`;
    yield { rule: 'call past its bound', detail };
  }
}
