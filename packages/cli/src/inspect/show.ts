import { inspect, isDeepStrictEqual } from 'node:util';
import type { CopyState, InspectedCopy, InspectedDependency, InspectedLease, Inspection } from '@ringway/core';
import { describeNamespace } from '../fleet/application.ts';
import { bytes, duration } from '../terminal/figures.ts';
import type { Style, Terminal, Text } from '../terminal/terminal.ts';

const LABEL_WIDTH = 12;

const STATES: Readonly<Record<CopyState, readonly [style: Style, meaning?: string]>> = {
  fresh: ['green'],
  absent: ['green', 'cached as "does not exist"'],
  stale: ['yellow', 'past its TTL, and served only under staleFor or staleIfError'],
  expired: ['yellow', 'a read misses'],
  invalidated: ['yellow', 'a read misses'],
  loading: ['yellow', 'no value yet'],
  missing: ['dim'],
  unreadable: ['red'],
  unreachable: ['red'],
};

export function showInspection({ key, namespace, holders }: Inspection, terminal: Terminal): void {
  terminal.line({ text: key, style: 'bold' }, namespace === undefined ? '' : ` in namespace ${namespace}`);
  for (const copy of holders) {
    const [style, meaning] = STATES[copy.state];
    terminal.line(`  ${copy.node} (${copy.role}): `, { text: copy.state, style }, meaning ? `, ${meaning}` : '');
    const twin = holders.find(({ value }) => isDeepStrictEqual(value, copy.value));
    for (const [label, lines] of Object.entries(detailsOf(copy, twin === copy ? undefined : twin))) {
      for (const [index, parts] of lines.entries()) {
        terminal.line('    ', (index === 0 ? label : '').padEnd(LABEL_WIDTH), ...parts);
      }
    }
  }
}

/** The lines under each label. `twin` is an earlier holder of the same value. */
function detailsOf(copy: InspectedCopy, twin: InspectedCopy | undefined): Record<string, Text[][]> {
  const { value, ageMs, freshForMs, expiresInMs, lease, error } = copy;
  const one = <T>(fact: T | undefined, say: (fact: T) => string): Text[][] => (fact === undefined ? [] : [[say(fact)]]);
  const valueLines = twin ? [`the same as on ${twin.node}`] : inspect(value, { depth: 20 }).split('\n');
  return {
    Error: one(error, ({ message }) => message),
    Age: one(ageMs, duration),
    Fresh: one(copy.state === 'loading' ? undefined : freshForMs, (ms) =>
      ms < 0 ? `until ${duration(-ms)} ago` : lasting(ms),
    ),
    Kept: one(expiresInMs, (ms) => lasting(Math.max(0, ms))),
    Size: one(copy.bytes, bytes),
    Lease: one(lease, describeLease),
    Tags: copy.tags.map(({ tag, source, current }) => [
      `${tag}${source === 'named' ? '' : ` (${source})`}: `,
      standing(current),
    ]),
    'Depends on': copy.dependencies.map((dependency) => [
      `${describeDependency(dependency)}: `,
      standing(dependency.current),
    ]),
    Value: value === undefined ? [] : valueLines.map((line) => [line]),
  };
}

function lasting(ms: number): string {
  return Number.isFinite(ms) ? `for another ${duration(ms)}` : 'with no end';
}

function describeLease({ remainingMs, paused }: InspectedLease): string {
  const rest = lasting(remainingMs);
  return paused
    ? `a load failed, and nobody tries again ${rest}`
    : `a process is loading it, and holds the lease ${rest}`;
}

function describeDependency({ kind, namespace, key }: InspectedDependency): string {
  const place = describeNamespace(namespace);
  if (kind === 'key') return `key ${key} in ${place}`;
  return kind === 'filter' ? `the filter of ${place}` : `the last clear of ${place}`;
}

function standing(current: boolean | undefined): Text {
  if (current === undefined) return { text: 'unknown, since its node did not answer', style: 'red' };
  return current ? { text: 'current', style: 'green' } : { text: 'invalidated', style: 'yellow' };
}
