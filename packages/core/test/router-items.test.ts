import { createRouter } from 'ringway';
import { describe, expect, it } from 'vitest';
import { createRig, keyOn } from './rig.ts';

const INVALID = { code: 'INVALID_OPTION' };

describe('flags', () => {
  it('last on a memory node through a touch, an increment and a compareAndSet', async () => {
    await using router = await createRouter('memory://a');
    await router.set('k', '1', { flags: 7 });
    await router.touch('k', '1m');
    await router.increment('k');
    await router.compareAndSet('k', '3', (await router.getWithVersion('k')).version);
    expect(await router.getWithVersion('k')).toMatchObject({ value: Buffer.from('3'), flags: 7 });
  });

  it.each([-1, 0.5, 2 ** 32, '1\r\nflush_all'])('of %j are refused', async (flags) => {
    await using router = await createRouter('memory://a');
    await expect(router.set('k', 'v', { flags })).rejects.toMatchObject(INVALID);
  });

  it('are refused for a store of six methods, which would lose them', async () => {
    const { openRouter, log } = createRig();
    await expect((await openRouter()).add('k', 'v', { flags: 1 })).rejects.toMatchObject(INVALID);
    expect(log).toEqual([]);
  });
});

describe('compareAndDelete', () => {
  it("refuses what is not this router's version of this key", async () => {
    const { openRouter } = createRig();
    const [router, other] = [await openRouter(), await openRouter()];
    await Promise.all([router.set('k', 'v'), router.set('j', 'v')]);
    const foreign = [(await other.getWithVersion('k')).version, (await router.getWithVersion('j')).version];
    for (const version of [...foreign, undefined, 'always']) {
      await expect(router.compareAndDelete('k', version)).rejects.toMatchObject(INVALID);
    }
    expect(await router.get('k')).toBeDefined();
  });

  it('finds a value that has yet to move, and fails once it has been written on the new node', async () => {
    const { openRouter, holders } = createRig();
    const key = await keyOn({ 'a,b': 'b' });
    const [old, moving] = [
      await openRouter(),
      await openRouter({ previous: 'memory://a', phase: 'switch' }, 'memory://a,b'),
    ];
    await old.set(key, 'v');
    expect(await moving.compareAndDelete(key, (await moving.getWithVersion(key)).version)).toBe(true);
    expect(await holders(key)).toEqual([]);
    await old.set(key, 'v');
    const { version } = await moving.getWithVersion(key);
    await moving.set(key, 'moved');
    expect([await moving.compareAndDelete(key, version), await holders(key)]).toEqual([false, ['b']]);
  });
});
