import { type GroupSettings, RingwayError } from '@ringway/contract';
import { type NodeText, parseNodeText } from '@ringway/ring';

const EXAMPLE = "such as { '10.0.0.1:6379': 'localhost:7001' }, or in a URL 10.0.0.1:6379=localhost:7001,10.0.0.2=b";

/** Takes an object, a Map, or a URL's list of pairs. */
export function readAddressMap(value: unknown, name: string): NonNullable<GroupSettings['addressMap']> {
  const refuse = (problem: string): never => {
    throw new RingwayError(
      'INVALID_OPTION',
      `${name} ${problem}. Map announced addresses to reachable ones, ${EXAMPLE}`,
    );
  };
  const targets = new Map<string, NodeText>();
  for (const [index, pair] of (pairsIn(value) ?? refuse('is no map')).entries()) {
    const refuseEntry = (problem: string): never => refuse(`entry ${index + 1} ${problem}`);
    if (pair.length !== 2) refuseEntry('is not two addresses');
    const [from, to] = pair.map((text) => addressIn(text, refuseEntry)) as [NodeText, NodeText];
    if (targets.has(keyOf(from))) refuseEntry('repeats an announced address');
    targets.set(keyOf(from), to);
  }
  return ({ host, port }) => {
    const target = targets.get(keyOf({ host, port })) ?? targets.get(keyOf({ host, port: undefined }));
    return target && { host: target.host, port: target.port ?? port };
  };
}

function pairsIn(value: unknown): unknown[][] | undefined {
  if (typeof value === 'string') return value.split(/[,;]/).flatMap((pair) => (pair.trim() ? [pair.split('=')] : []));
  if (value instanceof Map) return [...value];
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? Object.entries(value) : undefined;
}

function addressIn(text: unknown, refuse: (problem: string) => never): NodeText {
  const form = 'must have the form host:port or host';
  if (typeof text !== 'string' || !/^[\w.:%[\]-]+$/.test(text.trim())) return refuse(form);
  const address = parseNodeText(text.trim(), refuse);
  return address.port === 0 || address.weight !== undefined ? refuse(form) : address;
}

function keyOf({ host, port }: Pick<NodeText, 'host' | 'port'>): string {
  return `${host.toLowerCase()} ${port}`;
}
