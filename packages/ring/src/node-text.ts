import { isIPv6 } from 'node:net';

/** The parts of a node written as text. What the text leaves out is undefined. */
export interface NodeText {
  readonly name: string | undefined;
  /** A host without brackets, or the path of a socket. */
  readonly host: string;
  readonly port: number | undefined;
  readonly weight: number | undefined;
}

/** Throws the caller's error. `problem` continues a sentence about the node, and quotes none of its text. */
export type Refuse = (problem: string) => never;

const MAX_PORT = 65_535;
const MAX_WEIGHT = 1_000_000_000;

export function isSocketPath(host: string): boolean {
  return /^\.{0,2}\//.test(host);
}

/** Reads `[name=]host[:port[:weight]]` or `[name=][unix:]/path[:weight]`. An IPv6 host goes in brackets. */
export function parseNodeText(text: string, refuse: Refuse): NodeText {
  const equals = isSocketPath(withoutUnixPrefix(text)) ? -1 : text.indexOf('=');
  if (equals === 0) refuse('has an empty name before its "="');
  const name = equals < 0 ? undefined : text.slice(0, equals);
  const [host, ...numbers] = splitAddress(withoutUnixPrefix(text.slice(equals + 1)), refuse);
  if (host === '') refuse('has no host');
  // A socket has no port, though PHP's lists give it port 0.
  if (isSocketPath(host) && numbers[0] !== '0') numbers.unshift('0');
  if (numbers.length > 2) refuse('has too many colons; write host:port:weight, with an IPv6 address in brackets');
  const [port, weight] = numbers.map((digits) => (/^\d+$/.test(digits) ? Number(digits) : Number.NaN));
  checkNumbers(port, weight, refuse);
  return { name, host, port, weight };
}

export function checkNumbers(port: number | undefined, weight: number | undefined, refuse: Refuse): void {
  if (port !== undefined && !(Number.isInteger(port) && port >= 0 && port <= MAX_PORT)) {
    refuse(`has a port that is not a whole number from 1 to ${MAX_PORT}`);
  }
  if (weight !== undefined && !(Number.isInteger(weight) && weight >= 1 && weight <= MAX_WEIGHT)) {
    refuse(`has a weight that is not a whole number from 1 to ${MAX_WEIGHT}`);
  }
}

function withoutUnixPrefix(text: string): string {
  return text.replace(/^unix:(?:\/\/)?(?=\.{0,2}\/)/i, '');
}

/** The host, then whatever follows it between colons. */
function splitAddress(address: string, refuse: Refuse): [string, ...string[]] {
  if (!address.startsWith('[')) {
    if (address.includes('::')) refuse('has "::"; an IPv6 address goes in brackets, as in [::1]:11211');
    return address.split(':') as [string, ...string[]];
  }
  const [, host = '', rest] = /^\[([^\]]*)\](?::(.*))?$/.exec(address) ?? [];
  if (!isIPv6(host.replace('%25', '%'))) refuse('has brackets that do not hold an IPv6 address, as in [::1]:11211');
  return [host, ...(rest?.split(':') ?? [])];
}
