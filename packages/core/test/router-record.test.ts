import { expect, it } from 'vitest';
import { busy, KEYS, namesOf, setAll } from './record-rig.ts';
import { createRig, watch } from './rig.ts';

const PACE = { coordinate: true, viewLease: 1000, settleFor: '3s', switchFor: 0 };
const REGAINS = { code: 'REFUSED', message: expect.stringContaining('would regain keys') };

/** A router whose fleet has grown from a and b by c, and left values behind on the two. */
async function grown() {
  const rig = createRig('memory://a,b');
  const router = await rig.openRouter(PACE);
  await setAll(router, 'old');
  watch(router.setNodes('memory://a,b,c'));
  await busy(rig, [router], 5);
  expect(router.stats()).toMatchObject({ phase: undefined, record: { epoch: 1 } });
  return { ...rig, router };
}

it.each([
  ['memory://a,b', { error: expect.objectContaining(REGAINS) }],
  ['memory://a,b,c,d', { value: undefined }],
  ['memory://a,c', { value: undefined }],
  ['memory://x,y', { value: undefined }],
])('after a growth, a change to %s gives %j, also to a cache on the same record', async (url, outcome) => {
  const rig = await grown();
  const changed = watch((await rig.open(PACE, 'memory://a,b,c')).setNodes(url));
  await busy(rig, [rig.router], 3);
  expect(changed).toEqual(outcome);
});

it('rolls a change back that is still under way, since the old nodes have missed no write', async () => {
  const rig = createRig('memory://a,b');
  const router = await rig.openRouter({ ...PACE, switchFor: '1h' });
  await setAll(router, 'old');
  watch(router.setNodes('memory://a,b,c'));
  await busy(rig, [router], 2);
  await Promise.all(KEYS.map((key) => router.delete(key)));
  watch(router.setNodes('memory://a,b', { switchFor: 0 }));
  await busy(rig, [router], 8);
  expect([namesOf(router), (await router.getMany(KEYS)).size]).toEqual([['a', 'b'], 0]);
});

it('reports a deployment that would revive values once, goes on serving, and follows it when the nodes are empty', async () => {
  const rig = await grown();
  await rig.router.close();
  const router = await rig.openRouter(PACE, 'memory://a,b,c?replicas=2');
  await busy(rig, [router], 15);
  expect([rig.errors, router.stats().record]).toMatchObject([[REGAINS], { epoch: 1, problem: undefined }]);
  for (const name of 'abc') rig.node(name).isEmpty = async () => true;
  await busy(rig, [router], 10);
  expect(router.stats().record.epoch).toBe(2);
});

it('lets no cache eject a node from a fleet that an idle router has used', async () => {
  const rig = createRig('memory://a,b,c');
  const cache = await rig.open({ ...PACE, ejectAfter: '2s' });
  await (await rig.openRouter(PACE)).close();
  rig.fail({ node: 'c' });
  await busy(rig, [cache], 15);
  expect(cache.stats().record).toMatchObject({ epoch: 0, problem: undefined });
});
