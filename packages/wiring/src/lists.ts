import type { NodeAddress } from '@ringway/contract';
import { groupTopology, type List, nodeId } from '@ringway/core';
import { DEFAULTS, formatFleetUrl, LAYOUT_READERS, type RouterSettings, readOptions } from '@ringway/options';
import { DEFAULT_POINTS_PER_WEIGHT, nodeName } from '@ringway/ring';

/** The ring settings that differ from the defaults, as the record spells them. */
export function ringOf(settings: RouterSettings): string {
  const { replicas = DEFAULTS.replicas } = settings;
  const pointsPerWeight = DEFAULT_POINTS_PER_WEIGHT;
  const usual: RouterSettings = { replicas: 1, markReplicas: replicas, placement: 'ringway', pointsPerWeight };
  const names = Object.keys(LAYOUT_READERS).sort() as (keyof typeof LAYOUT_READERS)[];
  const unusual = names.filter((name) => (settings[name] ?? usual[name]) !== usual[name]);
  return unusual.map((name) => `${name}=${encodeURIComponent(settings[name] as string)}`).join('&');
}

export function settingsOf(ring: string): RouterSettings {
  return readOptions(LAYOUT_READERS, Object.fromEntries(new URLSearchParams(ring)), "the fleet's record");
}

export function listOf(nodes: readonly NodeAddress[], settings: RouterSettings): List {
  const listed = nodes.map((node) => ({ ...lowerCased(node), protocol: undefined }));
  // Only the default placement is known not to depend on the order of the list.
  if ((settings.placement ?? 'ringway') === 'ringway') listed.sort((a, b) => (nodeName(a) < nodeName(b) ? -1 : 1));
  return { url: formatFleetUrl(listed), ring: listed[0]?.group ? '' : ringOf(settings) };
}

/** Each member's addresses by its id in the record: one address for a node, and all the seeds for a group. */
export function membersOf(nodes: readonly NodeAddress[]): Map<string, readonly NodeAddress[]> {
  if (nodes[0]?.group) return new Map([[groupTopology(nodes.map(lowerCased)).signature, nodes]]);
  return new Map(nodes.map((node) => [nodeId(node), [node]]));
}

/** The list that a settled wish leads to. `kept` are the ids of the nodes that it lacks and that must stay. */
export function mergeLists(
  wish: { nodes: readonly NodeAddress[]; ring: string },
  current: { nodes: readonly NodeAddress[]; ring: string },
  kept: readonly string[],
): List {
  const [wanted, has] = [settingsOf(wish.ring), settingsOf(current.ring)];
  const [first, old] = [wish.nodes[0], current.nodes[0]];
  if (first?.group || old?.group || first?.backend !== old?.backend) return listOf(current.nodes, has);
  const [own, listed] = [membersOf(wish.nodes), membersOf(current.nodes)];
  const added = wish.nodes.filter((node) => !listed.has(nodeId(node)));
  const staying = current.nodes.filter((node) => own.has(nodeId(node)) || kept.includes(nodeId(node)));
  // A process that knows only part of the fleet, such as a script, is no guide to its settings.
  if (kept.length > 0 && added.length === 0) return listOf(staying, has);
  const nodes = kept.length > 0 ? [...staying.flatMap((node) => own.get(nodeId(node)) ?? node), ...added] : wish.nodes;
  const replicas = Math.max(wanted.replicas ?? 1, has.replicas ?? 1);
  const markReplicas = Math.max(...[wanted, has].map((each) => each.markReplicas ?? each.replicas ?? 1));
  return listOf(nodes, { ...wanted, replicas, markReplicas });
}

function lowerCased(node: NodeAddress): NodeAddress {
  return { ...node, host: node.port ? node.host.toLowerCase() : node.host };
}
