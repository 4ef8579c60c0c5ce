// A cache sharded over memcached boxes gains one by a deployment and loses one by a crash, while clients read and write.
// With --compose, the boxes are those of compose.yaml.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { type Cache, createCache } from 'ringway';
import { type Box, composeBoxes, testBoxes } from './boxes.ts';
import { type Counts, KEY_COUNT, Traffic } from './traffic.ts';

const { compose } = parseArgs({ options: { compose: { type: 'boolean' } } }).values;
await using boxes = compose ? composeBoxes() : testBoxes();
const [a, b, c] = [await boxes.start(), await boxes.start(), await boxes.start()];

/** Only to spare you the wait. The defaults are 3 s, 30 s, 5 minutes and 30 s. */
const PACE = { viewLease: '1s', settleFor: '1s', switchFor: '3s', ejectAfter: '5s' } as const;

/** Stands for a deployment of the application with a new URL. */
async function deploy(...fleet: Box[]): Promise<Cache<number>> {
  const url = `memcached://${fleet.map((box) => box.address).join(',')}`;
  const cache = await createCache<number>(url, { timeout: '1s', ...PACE });
  cache.on('node', ({ node, state }) => console.log(`    · ${node} is ${state}`));
  cache.on('error', (error) => console.log(`    · ${error.message}`));
  cache.on('phase', ({ phase }) => console.log(`    · ${phase ? `phase: ${phase}` : 'the change is complete'}`));
  return cache;
}

async function until(isOver: () => unknown): Promise<void> {
  for (let triesLeft = 600; !isOver(); triesLeft--) {
    assert(triesLeft > 0, 'The fleet did not change');
    await sleep(100);
  }
}

await using first = await deploy(a, b, c);
const traffic = new Traffic(first);

async function stage(title: string, event: () => Promise<unknown> = async () => {}): Promise<Counts> {
  console.log(`\n${title}`);
  const counts = await traffic.during(event);
  const { reads, writes, queries } = counts;
  const hitRatio = (100 * (1 - queries / reads)).toFixed(1);
  console.log(`    ${reads} reads, ${writes} writes, ${queries} database queries: ${hitRatio}% hits`);
  return counts;
}

/** Each write costs one query. What is left was caused by the fleet. */
function extraQueries({ queries, writes }: Counts): number {
  return queries - writes;
}

await stage(`Three cold boxes fill up with ${KEY_COUNT} keys.`);
await stage('Now only writes cause queries.');

const d = await boxes.start();
await first.close();
await using cache = await deploy(a, b, c, d);
traffic.cache = cache;
const grown = await stage('A new URL lists a fourth box. Its quarter of the keys is copied over from the others.', () =>
  until(() => cache.stats().nodes.length === 4 && !cache.stats().phase),
);
assert(extraQueries(grown) < KEY_COUNT / 10, 'The new box was filled from the database');

await stage(
  'A box is killed. Its keys come from the database, until it is ejected and the others take them.',
  async () => {
    await b.kill();
    await until(() => cache.stats().record?.ejected && !cache.stats().phase);
  },
);
const healed = await stage('Three boxes serve every key again, and nobody had to act.');
assert(extraQueries(healed) < KEY_COUNT / 10, 'The hit ratio did not recover');

console.log('\nNo call failed, and no read was older than a finished write.');
