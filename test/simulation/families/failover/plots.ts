import type { Plot, Script } from '../../plot.ts';
import type { Act } from '../pages/site.ts';
import { stage } from '../pages/stage.ts';
import { type Deed, type Upheaval, urlOf } from './upheaval.ts';

const [P, Q] = [0, 1];

/** Makes the fleet a cluster, and gives a way to upset its first shard. */
function cluster<Own>(script: Script<Own>, shards: readonly (readonly string[])[]) {
  script.set({ backend: 'redis', url: urlOf(shards), shards } as Parameters<Script['set']>[0]);
  script.wait(100);
  return (deed: Deed, share = 0) => script.add({ ...deed, shard: 0, share } as never);
}

/** P's delete never reaches the replica. The two servers swap roles, and P first hears of it from a read's redirect. */
export const redirectedRead: Plot<Upheaval> = (script, chance) => {
  const upset = cluster(script, [['w', 's']]);
  script.call(Q, 'getOrLoad');
  script.wait(100);
  upset({ kind: 'replica', fault: chance.pick(['lags', 'is detached']), forMs: 1000 });
  script.call(P, chance.pick(['delete', 'write', 'set']));
  script.wait(200, 400);
  upset({ kind: 'failover', fate: 'deposed', forMs: 0 });
  script.wait(0, 10);
  script.call(P, chance.pick(['get', 'getMany', 'getOrLoad', 'getOrLoadMany']));
  script.wait(600);
  script.look();
};

/** A failover brings back the row that P deleted, and Q makes the page from it before P can reach the successor. */
export const renderAfterFailover: Plot<Upheaval | Act> = (script, chance) => {
  const upset = cluster(script, [
    ['w', 's'],
    ['x', 't'],
  ]);
  const { visit, change, warm, look } = stage(script as Script<Act>, chance, {
    // The race needs the row and its mark on different shards, which under a CRC depends on the name's length alone.
    row: `${'k'.repeat(chance.between(1, 16))}${chance.between(0, 9)}`,
    guards: ['tags'],
    through: 'getOrLoad',
  });
  warm(Q);
  upset({ kind: 'replica', fault: chance.pick(['lags', 'is detached']), forMs: 1000 });
  script.add(change(P));
  script.wait(300, 400);
  script.add({ kind: 'partition', server: 's', slots: [P], trouble: 'refused', forMs: 600 });
  upset({ kind: 'failover', fate: chance.pick(['killed', 'deposed']), forMs: chance.between(0, 100) });
  script.repeat(600, 150, () => script.add(visit(Q)));
  script.wait(2000);
  look();
  script.wait(200);
  look();
};

/** One of two replicas is never promoted. Either of them misses P's delete, and then the primary dies. */
export const bystander: Plot<Upheaval> = (script, chance) => {
  const upset = cluster(script, [['w', 's', 'u']]);
  upset({ kind: 'bystander', forMs: 0 });
  script.call(Q, 'getOrLoad');
  script.wait(1200);
  upset({ kind: 'replica', fault: chance.pick(['lags', 'is detached']), forMs: 1000 }, chance.pick([0, 0, 0.9]));
  script.call(P, chance.pick(['delete', 'write', 'set']));
  script.wait(200, 400);
  upset({ kind: 'failover', fate: 'killed', forMs: 2000 });
  script.wait(100);
  script.look();
  script.wait(1200);
  script.look();
};

/** A host of the URL leaves with a key that P then deletes, and turns up in a cluster with a higher epoch. */
export const seedInAnotherCluster: Plot<Upheaval> = (script, chance) => {
  const upset = cluster(script, [['w', 's', 'u']]);
  script.call(Q, 'getOrLoad');
  script.wait(100);
  upset({ kind: 'defect', forMs: 1600 });
  script.wait(1200);
  script.call(P, chance.pick(['delete', 'write']));
  script.wait(1600);
  script.look();
};
