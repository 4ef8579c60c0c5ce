import { createMemoryStore, createRouter } from 'ringway';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createRig } from '../../core/test/rig.ts';

describe('setNodes', () => {
  /** A router whose Redis nodes are memory stores, and the factory that makes them. */
  async function routerOn(url, coordinate) {
    const redis = vi.fn(createMemoryStore);
    const router = await createRouter(url, { stores: { redis }, coordinate, viewLease: 20 });
    onTestFinished(() => router.close());
    return { router, addresses: () => redis.mock.calls.map(([address]) => address) };
  }

  it("gives a bare list the fleet's scheme, login and database", async () => {
    const { router, addresses } = await routerOn('redis://app:secret@a:1/2', true);
    await router.setNodes(' a:1, b:1 ');
    const like = { backend: 'redis', username: 'app', password: 'secret', database: 2 };
    expect(addresses()).toMatchObject([
      { ...like, host: 'a' },
      { ...like, host: 'b' },
    ]);
  });

  it.each([true, false])('changes a password without phases, with coordinate: %s', async (coordinate) => {
    const { router, addresses } = await routerOn('redis://:old@a:1', coordinate);
    await router.setNodes('redis://:new@a:1');
    expect(addresses().map(({ password }) => password)).toEqual(['old', 'new']);
    expect(router.stats().phase).toBeUndefined();
  });
});

describe('a discover function', () => {
  const namesOf = (cache) => cache.stats().nodes.map(({ name }) => name);

  it('is asked at the start and every 10 s, and an answer that has held for three is announced for as long', async () => {
    const { open, clock } = createRig('memory://seed');
    const discover = vi.fn().mockReturnValueOnce('memory://a').mockReturnValue('memory://a,b');
    const cache = await open({ discover });
    await clock.advance(29_999);
    expect(namesOf(cache)).toEqual(['a']);
    await clock.advance(30_000);
    expect([namesOf(cache), cache.stats().phase]).toEqual([['a', 'b'], 'announce']);
    await clock.advance(1);
    expect(cache.stats().phase).toBe('switch');
  });

  it.each([
    ['throws', () => Promise.reject(new Error('no'))],
    ['finds nothing', () => []],
    ['never answers', () => new Promise(() => {})],
  ])('that %s is reported, keeps the fleet, and is asked again', async (_, misbehave) => {
    const { open, clock, errors } = createRig();
    const discover = vi.fn(() => 'memory://a');
    const cache = await open({ discover });
    discover.mockImplementationOnce(misbehave);
    await clock.advance('25s');
    expect([namesOf(cache), errors]).toMatchObject([['a'], [{ code: 'DISCOVERY_FAILED' }]]);
    expect(discover).toHaveBeenCalledTimes(3);
  });

  it("that fails at the start leaves the URL's nodes, and is heard by a listener added just after", async () => {
    const { open, settle, errors } = createRig();
    const cache = await open({ discover: () => Promise.reject(new Error('no')) });
    await settle();
    expect([namesOf(cache), errors]).toMatchObject([['a'], [{ code: 'DISCOVERY_FAILED' }]]);
  });

  it('is aborted by close, and not asked again', async () => {
    const { open, clock, errors } = createRig();
    const discover = vi.fn(() => new Promise(() => {})).mockReturnValueOnce('memory://a');
    const cache = await open({ discover });
    await clock.advance('10s');
    await cache.close();
    await clock.advance(0);
    expect([discover.mock.lastCall[0].signal.aborted, clock.pendingTimers, errors]).toEqual([true, 0, []]);
  });
});
