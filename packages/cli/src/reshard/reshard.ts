import { RingwayError } from '@ringway/contract';
import {
  destination,
  type FleetRecord,
  isBoundFor,
  isMoving,
  newFleet,
  type Proposal,
  readFleet,
  type Side,
  urlOfList,
} from '@ringway/core';
import { PACE_READERS, parseFleetUrl } from '@ringway/options';
import type { Context } from '../command.ts';
import { chooseUrls } from '../fleet/arguments.ts';
import { type ConnectionFlags, withConnection } from '../fleet/connection.ts';
import { type CacheConfiguration, readUrl } from '../fleet/read-url.ts';
import { type OpenRecord, openRecord } from '../fleet/record.ts';
import { complaintsOf, namesIn, noticesOf, type RecordReport } from '../fleet/record-report.ts';
import { listServers } from '../fleet/servers.ts';
import { timeOfDay } from '../terminal/figures.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { changeIn, checkLogins, checkOtherServers, checkUrls } from './checks.ts';

export interface ReshardFlags extends ConnectionFlags {
  readonly switchFor?: string;
}

const PHASES = {
  announce: 'Reads stay on the old fleet, and writes reach both.',
  switch: 'Reads go to the new fleet, and a miss is copied from the old',
  drain: 'Reads use only the new fleet, and writes still reach both.',
};

export async function reshard(urls: readonly string[], flags: ReshardFlags, context: Context): Promise<void> {
  const { terminal } = context;
  const [old, to] = chooseUrls('reshard', urls, context).map(readUrl) as [CacheConfiguration, CacheConfiguration];
  checkUrls(old, to);
  const from = await withConnection(old, flags, context);
  const given = changeIn(to);
  if (flags.switchFor !== undefined) given.switchFor = PACE_READERS.switchFor(flags.switchFor, '--switch-for');
  const { open, record, report } = await findRecord(from);
  try {
    const proposal = await prepare(open, record, from, to, given);
    terminal.aside(`From ${urlOfList(readFleet(record))}`);
    terminal.aside(`To   ${urlOfList(proposal)}`);
    for (const [label, text] of noticesOf(report)) terminal.aside(`${label}: ${text}`);
    await open.coordination.join();
    await open.coordination.coordinator.propose(proposal);
    const phases = await watch(open, proposal, terminal);
    const fleet = urlOfList(proposal);
    terminal.report({ ok: true, fleet, phases, record: (await open.read()).report }, () => {
      terminal.line({ text: phases.length === 0 ? 'The fleet has these nodes already.' : 'Done.', style: 'bold' });
      terminal.paragraph(
        "Put the new nodes into the URL at the next deployment. Nodes that have left can be stopped; keep one of the old URL's running until then.",
      );
    });
  } finally {
    await open.close();
  }
}

/** Gives the proposal, unless the processes could not follow it. */
async function prepare(
  open: OpenRecord,
  record: FleetRecord,
  from: CacheConfiguration,
  to: CacheConfiguration,
  given: CacheConfiguration['settings'],
): Promise<Proposal> {
  const { coordination, nodes } = open;
  const current = [readFleet(record), destination(record)].flatMap(({ url }) => parseFleetUrl(url).nodes);
  checkLogins(current, nodes, to.nodes, from.settings);
  const next = withLoginOf(nodes, to);
  await checkOtherServers(parseFleetUrl(readFleet(record).url).nodes, from, { ...to, nodes: next });
  const proposal = coordination.proposalOf(next, given);
  if (!coordination.isNamed && proposal.ring !== destination(record).ring) {
    const message =
      "With discover alone, ring settings are part of the record's name. Give the processes coordinate=true first";
    throw new RingwayError('INVALID_URL', message);
  }
  await checkNewNodes(open, record, proposal);
  return proposal;
}

/** `plan` prints URLs without logins, so TO_URL may lack the one that FROM_URL has. */
function withLoginOf([own]: OpenRecord['nodes'], { nodes }: CacheConfiguration): OpenRecord['nodes'] {
  const { backend, username, password } = own ?? {};
  return nodes.map((node) => (node.backend === backend && !node.password ? { ...node, username, password } : node));
}

/** A URL without `coordinate` may belong to processes that discover their nodes, whose record has another name. */
async function findRecord(
  from: CacheConfiguration,
): Promise<{ open: OpenRecord; record: FleetRecord; report: RecordReport }> {
  const servers = await listServers(from);
  const complaints = new Set<string>();
  const { coordinate, discover = 'dns' } = from.settings;
  for (const naming of coordinate === undefined ? [{ coordinate: true }, { discover }] : [{}]) {
    const open = await openRecord({ ...from, settings: { ...from.settings, ...naming } }, servers, true);
    const { record, report } = await open.read();
    if (record) return { open, record, report };
    await open.close();
    for (const { node, complaint } of complaintsOf(report)) complaints.add(`${node} ${complaint}. `);
  }
  throw new RingwayError(
    'MISCONFIGURED',
    `No record of this fleet can be read. ${[...complaints].join('')}FROM_URL must have the processes' coordinate and prefix. ` +
      'A fixed fleet, and a router without coordinate, keep no record',
  );
}

/** A mistyped host would take its share of the keys out of service. */
async function checkNewNodes({ coordination }: OpenRecord, record: FleetRecord, proposal: Proposal): Promise<void> {
  if (isBoundFor(record, proposal)) return;
  const { coordinator } = coordination;
  const silentIn = async (side: Side): Promise<string[]> => (await coordinator.silentIn(side)).map(({ name }) => name);
  const present = await silentIn(readFleet(record));
  const silent = (await silentIn(proposal)).filter((name) => !present.includes(name));
  if (silent.length === 0) return;
  const problem = `Nothing was changed, since these new nodes do not answer: ${silent.join(', ')}`;
  throw new RingwayError('UNREACHABLE', `${problem}. Run ringway doctor on TO_URL`);
}

/** Carries the change on like any process, and tells each phase. Gives the phases that it saw. */
async function watch({ coordination }: OpenRecord, proposal: Proposal, terminal: Terminal): Promise<string[]> {
  const phases: string[] = [];
  const told = new Set<string>();
  const tell = (topic: string, text: string): void => {
    if (!told.has(topic)) terminal.aside(`${timeOfDay(Date.now())} ${text}`);
    told.add(topic);
  };
  await coordination.coordinator.until((record) => {
    const { phase, next, struck } = record;
    if (!isBoundFor(record, proposal)) {
      throw new RingwayError('CONTENDED', `A later proposal has replaced this one: ${urlOfList(destination(record))}`);
    }
    if (!isMoving(record)) return true;
    tell('start', 'Proposed. The processes carry the change on if this command is stopped.');
    for (const id of struck) tell(id, `${namesIn(record)(id)} is down, so writes stop waiting for it.`);
    if (next || record.abandoned || !phase) {
      tell('wait', 'The change that is under way ends first.');
    } else if (phase !== phases.at(-1)) {
      phases.push(phase);
      const until = timeOfDay(record.phaseSince + newFleet(record).switchForMs);
      tell(phase, `${phase}: ${PHASES[phase]}${phase === 'switch' ? `, until ${until} UTC at the latest.` : ''}`);
    }
    return false;
  });
  return phases;
}
