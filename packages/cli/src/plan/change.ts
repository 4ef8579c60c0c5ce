import { nodeName, type Transfer } from '@ringway/ring';
import { percent } from '../terminal/figures.ts';
import type { RingLayout } from './side.ts';

export type Member = RingLayout['ring']['nodes'][number];

export interface NodeChange {
  /** Its name, or its whole address if another server has the same name. */
  readonly node: string;
  readonly status: 'added' | 'removed' | 'kept';
  /** Shares of all keys, from 0 to 1. */
  readonly before: number;
  readonly after: number;
  readonly gains: number;
  readonly loses: number;
}

/** The keys that go from one server to another, or stay on one. */
type Flow = Transfer<string>;

export interface Change {
  readonly from: RingLayout;
  readonly to: RingLayout;
  /** The share of keys whose owner becomes another server. */
  readonly moved: number;
  /** False if `moved`, the gains and the losses come from sample keys. */
  readonly exact: boolean;
  /** By the server's id: the old fleet in its order, then the servers that are added. */
  readonly nodes: ReadonlyMap<string, NodeChange>;
  /** Between the servers' ids. */
  readonly flows: readonly Flow[];
}

/**
 * Compares two fleets by server. The ring compares by name, but a name that goes to another address, database or
 * backend starts empty there.
 */
export function compare(from: RingLayout, to: RingLayout): Change {
  const { transfers, exact } = from.ring.movesTo(to.ring);
  const [before, after] = [sharesOf(from), sharesOf(to)];
  const flows: Flow[] = transfers.map(({ from, to, share }) => ({ from: from.id, to: to.id, share }));
  const handedOver = totals(flows, 'from');
  const heirs = new Map(to.ring.nodes.map((member) => [nodeName(member), member.id]));
  for (const member of from.ring.nodes) {
    const heir = heirs.get(nodeName(member));
    const share = (before.get(member.id) ?? 0) - (handedOver.get(member.id) ?? 0);
    if (heir !== undefined && share > 0) flows.push({ from: member.id, to: heir, share });
  }
  const moving = flows.filter((flow) => flow.from !== flow.to);
  const [gains, losses] = [totals(moving, 'to'), totals(moving, 'from')];
  const nodes = new Map<string, NodeChange>();
  for (const [id, node] of labelsOf([...from.ring.nodes, ...to.ring.nodes])) {
    const status = before.has(id) === after.has(id) ? 'kept' : before.has(id) ? 'removed' : 'added';
    const shares = { before: before.get(id) ?? 0, after: after.get(id) ?? 0 };
    nodes.set(id, { node, status, ...shares, gains: gains.get(id) ?? 0, loses: losses.get(id) ?? 0 });
  }
  const disjoint = nodes.size === before.size + after.size;
  const sum = moving.reduce((total, { share }) => total + share, 0);
  const moved = disjoint ? 1 : Math.min(1, sum);
  return { from, to, moved, exact, nodes, flows };
}

export function headline({ moved, exact }: Change): string {
  if (moved === 0) return 'No key changes owner';
  return moved === 1 ? 'Every key moves' : `${exact ? '' : 'About '}${percent(moved)} of the keys move`;
}

function sharesOf({ ring }: RingLayout): Map<string, number> {
  return new Map(Array.from(ring.shares(), ([{ id }, share]) => [id, share]));
}

function totals(flows: readonly Flow[], end: 'from' | 'to'): Map<string, number> {
  const sums = new Map<string, number>();
  for (const flow of flows) sums.set(flow[end], (sums.get(flow[end]) ?? 0) + flow.share);
  return sums;
}

function labelsOf(members: readonly Member[]): Map<string, string> {
  const names = new Map(members.map((member) => [member.id, nodeName(member)]));
  const uses = new Map<string, number>();
  for (const name of names.values()) uses.set(name, (uses.get(name) ?? 0) + 1);
  return new Map(Array.from(names, ([id, name]) => [id, uses.get(name) === 1 ? name : id]));
}
