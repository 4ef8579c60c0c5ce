import type { Family } from '../family.ts';
import { drawOutboxScenario, type OutboxScenario } from './outbox/draw.ts';
import { outboxParts } from './outbox/parts.ts';

/** Rows that only SQL changes, on a model of the outbox's table, with the real relay and the real watched pools. */
export default {
  draw: drawOutboxScenario,
  parts: outboxParts,
  quickSeeds: 150,
  floors: {
    'hits on rows after a relayed commit': 100,
    'hits on pages after a relayed commit': 100,
    'hits on rows after a watched commit': 100,
    'hits on pages after a watched commit': 100,
    'watched commits ahead of the relay': 30,
    'watched commits that were left to the relay': 10,
    'outbox rows that were kept for a retry': 100,
    'outbox rows whose claim ran out': 20,
    'commits out of the order of their ids': 20,
  },
  // Under constant trouble, pauses of up to 10 s would outlast the run.
  edits: [['postgres/src/relay/pump.ts', 'LONGEST_RETRY_MS = 10_000', 'LONGEST_RETRY_MS = 400']],
} satisfies Family<OutboxScenario>;
