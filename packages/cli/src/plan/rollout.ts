import type { Change } from './change.ts';
import { type Side, urlOf } from './side.ts';

export interface Step {
  readonly name: 'start' | 'reshard' | 'deploy' | 'stop';
  readonly description: string;
  /** What to run or deploy, without logins. */
  readonly command?: string;
  readonly url?: string;
}

/**
 * What takes the fleet from one URL to the other, in order. A deployment alone never drops a node that answers or
 * lowers `replicas`, since a process that is idle could still want them.
 */
export function rolloutSteps(from: Side, to: Side, change: Change): Step[] {
  if (from.layout.signature === to.layout.signature) return [];
  const named = (status: string): string =>
    [...change.nodes.values()].flatMap((node) => (node.status === status ? node.node : [])).join(', ');
  const [added, removed] = [named('added'), named('removed')];
  const [fromUrl, url] = [from, to].map(({ layout, parameters }) => urlOf(layout.spec.nodes, parameters));
  const shrinks = removed !== '' || to.layout.spec.replicas < from.layout.spec.replicas;
  const steps: (Step | false)[] = [
    added !== '' && { name: 'start', description: `Start ${added}.` },
    shrinks && {
      name: 'reshard',
      description: 'Move the running processes, warm. A deployment alone takes nothing away from a fleet.',
      command: `ringway reshard '${fromUrl}' '${url}'`,
    },
    {
      name: 'deploy',
      description: shrinks
        ? 'Deploy the new URL.'
        : 'Deploy the new URL. Once no running process has had the old one for settleFor, the fleet follows, warm. ' +
          "A router's does so only if every process already runs with coordinate.",
      url,
    },
    removed !== '' && { name: 'stop', description: `Stop ${removed}.` },
  ];
  return steps.filter((step) => step !== false);
}

/** What the figures and the steps do not say. */
export function rolloutNotes(from: Side, to: Side, change: Change): string[] {
  const [old, next] = [from.layout, to.layout];
  const dropped = Object.keys(from.parameters).filter((name) => !(name in to.parameters));
  const [oldBackend, newBackend] = [old, next].map(({ spec }) => spec.nodes[0]?.backend);
  const groups = [old, next].filter(({ spec }) => spec.nodes[0]?.group).length;
  const notes = [
    groups > 0 &&
      'A cluster or a Sentinel group counts as one node, since it places its own keys. Moving its slots, failing it ' +
        'over or listing other hosts of the same group needs no rollout.',
    oldBackend !== newBackend &&
      `A move from ${oldBackend} to ${newBackend} moves every key, whatever the nodes are called.`,
    groups === 0 &&
      old.ring.placement !== next.ring.placement &&
      `The placement changes from ${old.ring.placement} to ${next.ring.placement}, which moves keys between nodes that stay.`,
    groups === 0 &&
      old.ring.hashTag !== next.ring.hashTag &&
      'The hash tag changes, so keys that hold a tag are placed anew. The figures are for keys without one.',
    (old.spec.replicas > 1 || next.spec.replicas > 1) &&
      `The figures count owners. Each key has ${copies(old)} before the change, and ${copies(next)} after it.`,
    !change.exact && change.moved < 1 && 'The moves are estimated from sample keys, to about one percentage point.',
    dropped.length > 0 && `The new URL leaves out ${dropped.join(', ')}, which the old one sets. So do the steps.`,
    from.isFixed && 'With coordinate=false the fleet is fixed. First deploy the old URL without that parameter.',
    from.parameters.gutter !== to.parameters.gutter && 'The gutter changes too, and the phases do not cover that.',
    (from.hasLogin || to.hasLogin) && 'The URLs leave logins out. Put each back before its hosts.',
  ];
  return notes.filter((note) => note !== false);
}

function copies({ spec }: Side['layout']): string {
  const count = Math.min(spec.replicas, spec.nodes.length);
  return count === 1 ? '1 copy' : `${count} copies`;
}
