import { askFacts, faultOf } from '../fleet/facts.ts';
import type { Label, Server } from '../fleet/servers.ts';
import { assessInformant, explainAddress, isDispensable } from './group.ts';
import { assessMemcached } from './memcached.ts';
import { type Assessment, failure, type Problem, warning } from './problem.ts';
import { assessRedis } from './redis.ts';
import { problemOf } from './remedies.ts';
import { tryLease } from './trial.ts';

/** What the application asks of a node. */
export interface Demands {
  readonly timeoutMs: number;
  readonly maxValueBytes: number;
  readonly readOnly: boolean;
}

/** `undefined` is what could not be found out. */
export interface Examination extends Label, Assessment {
  readonly backend: string;
  readonly status: 'ok' | Problem['level'];
  /** Whether the node answered at all, if only to refuse. */
  readonly reachable: boolean;
  /** `'none'`: the URL has no login, and the node asks for none. */
  readonly login: 'ok' | 'none' | 'failed' | undefined;
  readonly latencyMs: number | undefined;
  readonly cas: boolean | undefined;
}

type Findings = { -readonly [Name in keyof Examination]: Examination[Name] } & { problems: Problem[] };

export async function examine(server: Server, demands: Demands): Promise<Examination> {
  const found: Findings = {
    node: server.name,
    role: server.role,
    part: server.membership?.part,
    backend: server.address.backend,
    status: 'ok',
    reachable: true,
    login: undefined,
    version: undefined,
    latencyMs: undefined,
    cas: undefined,
    itemLimitBytes: undefined,
    settings: {},
    problems: [],
  };
  try {
    await fillIn(found, server, demands);
  } catch (thrown) {
    const fault = faultOf(thrown, server);
    if (fault.code === 'AUTH_FAILED') found.login = 'failed';
    if (found.login === undefined && ['UNREACHABLE', 'TIMEOUT'].includes(fault.code)) found.reachable = false;
    const problem = problemOf(fault);
    found.problems.unshift(found.reachable ? problem : explainAddress(problem, server));
  }
  if (isDispensable(server)) found.problems = found.problems.map((problem) => ({ ...problem, level: 'warning' }));
  if (found.problems.length > 0) found.status = found.problems.some(isFailure) ? 'failure' : 'warning';
  return found;
}

async function fillIn(found: Findings, server: Server, demands: Demands): Promise<void> {
  const { address, role, membership } = server;
  if (address.backend === 'memory') {
    const message = 'A memory node lives inside each process, so there is no server to check';
    const remedy = 'To share a cache between processes, use memcached:// or redis://';
    found.problems.push(warning('IN_PROCESS', message, remedy));
    return;
  }
  if (membership?.part === 'seed' || membership?.part === 'sentinel') {
    found.problems.push(...(await assessInformant(server, membership)));
    return;
  }
  const facts = await askFacts(server);
  const { problems, ...described } =
    'info' in facts
      ? assessRedis(facts, server, demands.maxValueBytes)
      : assessMemcached(facts, address, demands.maxValueBytes);
  Object.assign(found, described);
  found.login = address.password === undefined ? 'none' : 'ok';
  found.latencyMs = Number(facts.roundTripMs.toFixed(3));
  // The bus holds no keys, so its settings do not matter.
  if (role !== 'bus') found.problems.push(...problems);
  else if ('keysOnly' in facts && facts.keysOnly) {
    const message = 'It is a proxy that passes only commands with a key, so it cannot carry the bus';
    found.problems.push(failure('NO_PUB_SUB', message, 'Give the bus the address of a Redis server'));
  }
  if (problems.some(({ code }) => code === 'NO_CAS')) found.cas = false;
  const mayTry = role !== 'bus' && membership?.part !== 'replica' && !demands.readOnly && !problems.some(isFailure);
  found.problems.push(...judgeLatency(facts.roundTripMs, demands.timeoutMs));
  if (!mayTry) return;
  const problem = await tryLease(server);
  found.cas = problem?.code !== 'NO_CAS';
  if (problem) found.problems.unshift(problem);
}

function judgeLatency(latencyMs: number, timeoutMs: number): Problem[] {
  if (latencyMs <= timeoutMs / 2) return [];
  const tooSlow = latencyMs >= timeoutMs;
  const message = `A round trip from here takes ${tooSlow ? 'longer than' : 'over half of'} the timeout of ${timeoutMs} ms`;
  const remedy = "Run this on an application's host. If it is as slow there, raise timeout or move the node nearer";
  return [(tooSlow ? failure : warning)('SLOW', message, remedy)];
}

function isFailure({ level }: Problem): boolean {
  return level === 'failure';
}
