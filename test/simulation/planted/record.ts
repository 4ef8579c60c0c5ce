import { CONFIRMED, type PlantedFault, type PlantedFaults, theme } from '../planted-fault.ts';

const caughtBy = (plot: string, file: string, from: string, to: string, breaks = CONFIRMED): PlantedFault => ({
  family: 'record-races',
  breaks,
  needs: [theme(plot)],
  edits: [[`core/src/${file}`, from, to]],
});

export default {
  'floor-of-a-cleared-namespace': caughtBy(
    'clearOnLastView',
    'fleet/fences.ts',
    '!this.#namespaces.hasCleared(key, origin)',
    'true',
  ),
  'clear-waits-out-view-leases': caughtBy('clearOnLastView', 'fleet/namespaces.ts', ' && tells(seen, news)', ''),
  'clear-waits-anew-after-a-rival': caughtBy(
    'clearReplacedByRival',
    'fleet/namespaces.ts',
    ' && last.newsSince === record.newsEnded',
    '',
  ),
  'floor-anew-over-a-rivals-epoch': caughtBy(
    'clearInARivalsEpoch',
    'fleet/record/namespaces.ts',
    ', ...overtaken]',
    ']',
  ),
  'view-before-reads': caughtBy(
    'readAfterSleep',
    'fleet/record/coordinator.ts',
    'return this.#lease.isValid;',
    'return true;',
  ),
  'view-after-a-lone-read': caughtBy('readAfterSleep', 'route/read-across.ts', '|| !burst.holdsOrRenews()', ''),
  'view-after-a-batch': caughtBy('readAfterSleep', 'route/read-many-across.ts', 'if (isVoid)', 'if (false)'),
  'same-copies-in-a-shared-wait': caughtBy(
    'evictedDuringAnnounce',
    'fleet/record/shared-wait.ts',
    'copies.on(node)?.nonce ?? node.id',
    'node.id',
  ),
  'view-after-a-burst': caughtBy(
    'readBehindStalledRead',
    'route/read-across.ts',
    'if (!isCheckedLater ||',
    'if (true ||',
  ),
  'view-after-writes': caughtBy('writeStalledThroughChange', 'fleet/fleet.ts', ' && !this.#unleased()', ''),
  'view-before-copies': caughtBy(
    'copyStalledThroughChange',
    'route/read-across.ts',
    'if (unready) return unready.then(() => readFirst(',
    'if (false) return unready.then(() => readFirst(',
  ),
  'waiting-out-view-leases': caughtBy(
    'writeOnLastView',
    'fleet/record/lease-wait.ts',
    'LEASE_MARGIN = 1.02',
    'LEASE_MARGIN = 0',
  ),
  'waiting-anew-for-a-rewritten-copy': caughtBy(
    'evictedDuringAnnounce',
    'fleet/record/lease-wait.ts',
    'last && last.nonce === copy.nonce',
    'last',
  ),
  'fences-in-the-record': caughtBy('thereAndBack', 'fleet/fences.ts', 'this.#fences = fences;', ''),
  'fence-by-stamp': caughtBy('leaseOnLapsedView', 'fleet/fences.ts', 'isWithin(change, earlierStamps)', 'false'),
  'fence-on-a-struck-node': caughtBy(
    'struckAndListedAgain',
    'fleet/record/arrangement.ts',
    'gone.includes(node.id)',
    'false',
  ),
  'no-reads-of-a-struck-node': caughtBy(
    'struckButReachable',
    'fleet/strikes.ts',
    'if (!struck.includes(id)) return node;',
    'return node;',
  ),
  'pause-on-a-restored-record': caughtBy(
    'restoredAfterSleep',
    'fleet/record/agreement.ts',
    ' : restore(merged);',
    ' : merged;',
  ),
  'replaying-the-backlog': caughtBy(
    'restoredAfterSleep',
    'fleet/backlog.ts',
    'await invalidate(key);',
    '',
    'old value after a replayed write',
  ),
  'generation-on-conflict': caughtBy(
    'foundedOnOldUrl',
    'fleet/record/agreement.ts',
    'if (rivals.length > 0)',
    'if (false)',
  ),
  'generation-after-a-split': caughtBy(
    'movedWhileCutOff',
    'fleet/record/agreement.ts',
    'each === leased &&',
    'false &&',
  ),
  'distrust-of-earlier-generations': caughtBy(
    'foundedOnOldUrl',
    'fleet/record/arrangement.ts',
    '? -Infinity : floor,\n      stamps: generation > 1',
    '? -Infinity : 0,\n      stamps: false',
  ),
  'fences-after-a-wrong-answer': {
    family: 'record',
    breaks: CONFIRMED,
    needs: [theme('discovery')],
    edits: [['core/src/fleet/fleet.ts', 'this.fences.recall(history);', '']],
  },
} satisfies PlantedFaults;
