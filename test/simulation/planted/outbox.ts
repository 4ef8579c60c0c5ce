import type { OutboxScenario, Watched } from '../families/outbox/draw.ts';
import { type Need, type PlantedFaults, theme } from '../planted-fault.ts';
import { serversIn } from '../scenario.ts';

const DELIVERY = 'postgres/src/relay/delivery.ts';
const PUMP = 'postgres/src/relay/pump.ts';
const HOLD = 'postgres/src/pool/hold-commits.ts';
const SEND = 'postgres/src/pool/send-rows.ts';
const OLD_WATCHED_ROW = 'old row after a watched commit';
const OLD_ROW = 'old row after a relayed commit';
const OLD_PAGE = 'old page after a relayed commit';

const oneRelay: Need = (scenario) => (scenario as OutboxScenario).relays === 1;
const wholeTransactions: Need = (scenario) => (scenario as OutboxScenario).batchRows > 2;
const watches =
  (is: (watched: Watched) => boolean = () => true): Need =>
  (scenario) =>
    (scenario as OutboxScenario).steps.some((step) => step.kind === 'commit' && step.watched && is(step.watched));

export default {
  'relay-keeps-unconfirmed-rows': {
    family: 'outbox',
    breaks: OLD_ROW,
    needs: [theme('faults')],
    edits: [[DELIVERY, '(await send(names)).confirmed', '(await send(names))']],
  },
  'relay-sends-before-it-removes': {
    family: 'outbox',
    breaks: OLD_ROW,
    edits: [
      [
        PUMP,
        'const left = await deliver(',
        'await this.#outbox.settle(batch.rows.map((row) => ({ ...row, keys: [], tags: [] }))); const left = await deliver(',
      ],
    ],
  },
  'relay-keeps-tags-for-unconfirmed-keys': {
    family: 'outbox',
    breaks: OLD_PAGE,
    needs: [theme('faults'), oneRelay, wholeTransactions, ({ url }) => serversIn([url]).length > 1],
    edits: [[DELIVERY, ' && afterKeys.every(({ keys }) => keys.length === 0)', '']],
  },
  'relay-keeps-tags-for-keys-in-other-batches': {
    family: 'outbox',
    breaks: OLD_PAGE,
    needs: [(scenario) => !wholeTransactions(scenario)],
    edits: [[DELIVERY, '!hasOtherKeys && ', '']],
  },
  'relay-adds-to-filters': {
    family: 'outbox',
    breaks: OLD_ROW,
    needs: [theme('filter')],
    edits: [[DELIVERY, 'handle.write(names, () => {})', 'handle.delete(names)']],
  },
  'relay-polls': {
    family: 'outbox',
    breaks: 'outbox never drained',
    edits: [[PUMP, 'this.#wakeIn(pollIntervalMs);', '']],
  },
  'pool-waits-for-the-cache': {
    family: 'outbox',
    breaks: OLD_WATCHED_ROW,
    needs: [watches()],
    edits: [[HOLD, 'void sent.then(', 'void Promise.resolve().then(']],
  },
  'pool-sends-after-the-commit': {
    family: 'outbox',
    breaks: OLD_WATCHED_ROW,
    needs: [watches(({ announcesEarly, commitMs }) => announcesEarly && commitMs > 5)],
    edits: [[HOLD, " && message?.status === 'I'", '']],
  },
  'pool-holds-a-chained-commit': {
    family: 'outbox',
    breaks: OLD_WATCHED_ROW,
    needs: [watches(({ ending }) => ending === 'chain')],
    edits: [[HOLD, "message?.text === 'COMMIT'", 'false']],
  },
  'pool-holds-an-error-after-a-commit': {
    family: 'outbox',
    breaks: OLD_WATCHED_ROW,
    needs: [watches(({ ending }) => ending === 'error')],
    edits: [[HOLD, "name === 'errorMessage' || ", '']],
  },
  'pool-sends-keys-before-tags': {
    family: 'outbox',
    breaks: 'old page after a watched commit',
    needs: [watches()],
    edits: [
      [SEND, 'if (tags.size > 0) await destination.cache.invalidateTags(tags);', ''],
      [SEND, 'await Promise.all(', 'await destination.cache.invalidateTags(tags); await Promise.all('],
    ],
  },
} satisfies PlantedFaults;
