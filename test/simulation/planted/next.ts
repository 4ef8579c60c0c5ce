import type { NextScenario } from '../families/next/draw.ts';
import { calm, type Need, type PlantedFaults, theme } from '../planted-fault.ts';

const OLD = 'old value after a revalidation';
const NEVER_REFRESHED = 'stale value never refreshed';

const changes =
  (isSoft: boolean): Need =>
  (scenario) =>
    (scenario as NextScenario).steps.some((step) => step.kind === 'change' && step.isSoft === isSoft);

export default {
  'next-table-read-before-render': {
    family: 'next',
    breaks: OLD,
    needs: [calm, changes(false)],
    edits: [['next/src/entries.ts', 'positionsBefore(origin.startedAt)', 'positionsBefore(Infinity)']],
  },
  'next-lost-part-has-new-id': {
    family: 'next',
    breaks: OLD,
    needs: [theme('faults'), changes(false)],
    edits: [['next/src/part.ts', 'id: randomBytes(6).readUIntBE(0, 6)', 'id: 1']],
  },
  'next-dropped-rows-still-count': {
    family: 'next',
    breaks: OLD,
    needs: [calm, changes(false)],
    edits: [['next/src/part.ts', 'dropped = merge(dropped, history, now)', 'void history']],
  },
  'next-page-as-old-as-its-functions': {
    family: 'next',
    breaks: OLD,
    needs: [calm, changes(false)],
    edits: [['next/src/use-cache-handler.ts', 'notes.hasRenderBegunSince(since)', 'false']],
  },
  'next-page-as-old-as-a-stale-fetch': {
    family: 'next',
    breaks: NEVER_REFRESHED,
    needs: [calm, changes(true)],
    edits: [['next/src/cache-handler.ts', 'notes.noteStaleFetch(sources)', 'void sources']],
  },
} satisfies PlantedFaults;
