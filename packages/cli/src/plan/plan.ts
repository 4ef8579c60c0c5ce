import { writeFile } from 'node:fs/promises';
import { messageOf } from '@ringway/contract';
import type { Context } from '../command.ts';
import { chooseUrls } from '../fleet/arguments.ts';
import { type ConnectionFlags, withConnection } from '../fleet/connection.ts';
import { readUrl } from '../fleet/read-url.ts';
import { readRecord } from '../fleet/record.ts';
import { showRecord } from '../fleet/record-report.ts';
import { listServers } from '../fleet/servers.ts';
import { drawChange } from '../picture/picture.ts';
import { percent, UNKNOWN } from '../terminal/figures.ts';
import type { Column, Terminal, Text } from '../terminal/terminal.ts';
import { compare, headline, type NodeChange } from './change.ts';
import { rolloutNotes, rolloutSteps, type Step } from './rollout.ts';
import { readSide } from './side.ts';

export interface PlanFlags extends ConnectionFlags {
  readonly record?: boolean;
  readonly svg?: string;
}

const STATUS: Record<NodeChange['status'], Text> = {
  added: { text: 'added', style: 'green' },
  removed: { text: 'removed', style: 'red' },
  kept: '',
};

const COLUMNS: readonly Column<NodeChange>[] = [
  { title: 'Node', cell: ({ node }) => node },
  { title: 'Before', align: 'right', cell: ({ status, before }) => (status === 'added' ? UNKNOWN : percent(before)) },
  { title: 'After', align: 'right', cell: ({ status, after }) => (status === 'removed' ? UNKNOWN : percent(after)) },
  { title: 'Gains', align: 'right', cell: ({ gains }) => percent(gains || undefined) },
  { title: 'Loses', align: 'right', cell: ({ loses }) => percent(loses || undefined) },
  { title: '', cell: ({ status }) => STATUS[status] },
];

export async function plan(urls: readonly string[], flags: PlanFlags, context: Context): Promise<void> {
  const { terminal } = context;
  const [fromUrl, toUrl] = chooseUrls('plan', urls, context);
  const from = await readSide(fromUrl, urls.length === 1 ? 'CACHE_URL' : 'FROM_URL');
  const to = await readSide(toUrl, 'TO_URL');
  const change = compare(from.layout, to.layout);
  const steps = rolloutSteps(from, to, change);
  const notes = steps.length === 0 ? [] : rolloutNotes(from, to, change);
  if (flags.svg !== undefined) {
    await writeFile(flags.svg, await drawChange(change)).catch((error: unknown) => {
      throw new Error(`Cannot write the picture: ${messageOf(error)}`);
    });
  }
  const nodes = [...change.nodes.values()];
  const running = flags.record && (await withConnection(readUrl(fromUrl), flags, context));
  const record = running && (await readRecord(running, await listServers(running)));
  terminal.report({ moved: change.moved, exact: change.exact, nodes, steps, notes, ...(record && { record }) }, () => {
    terminal.table(nodes, COLUMNS);
    terminal.line();
    terminal.line({ text: `${headline(change)}.`, style: 'bold' });
    for (const note of notes) terminal.paragraph(note);
    showSteps(steps, terminal);
    if (record) showRecord(record, terminal);
  });
}

function showSteps(steps: readonly Step[], terminal: Terminal): void {
  if (steps.length === 0) terminal.paragraph('Both URLs place every key alike, so there is nothing to roll out.');
  steps.forEach(({ name, description, command, url = command }, index) => {
    terminal.line();
    terminal.line({ text: `${index + 1}. ${name}`, style: 'bold' });
    terminal.paragraph(description, '   ');
    if (url) terminal.line('   ', url);
  });
}
