import { sleep } from '@ringway/contract';
import { ManualClock } from '@ringway/testing';
import { expect, test } from 'vitest';

test('timers fire at their own times, and ties in the order they were set', async () => {
  const clock = new ManualClock(0);
  const fired: string[] = [];
  for (const [name, delayMs] of Object.entries({ c: 30, a: 10, b: 10, late: 1001, edge: 1000 })) {
    clock.setTimer(delayMs, () => fired.push(`${name}@${clock.now()}`));
  }
  await clock.advance('1s');
  expect(fired).toEqual(['a@10', 'b@10', 'c@30', 'edge@1000']);
  expect([clock.now(), clock.pendingTimers]).toEqual([1000, 1]);
});

test('a chain of sleeps runs within one advance, even if its first timer is not set yet', async () => {
  const clock = new ManualClock(0);
  const woke: number[] = [];
  void (async () => {
    for (;;) {
      await Promise.resolve();
      await sleep(clock, 40);
      woke.push(clock.now());
    }
  })();
  await clock.advance(130);
  expect(woke).toEqual([40, 80, 120]);
});

test('a cancelled timer never fires, and a late cancel harms no other timer', async () => {
  const clock = new ManualClock();
  const fired: string[] = [];
  const cancelFirst = clock.setTimer(1, () => fired.push('first'));
  clock.setTimer(2, () => fired.push('cancelled'))();
  clock.setTimer(3, () => fired.push('last'));
  await clock.advance(1);
  cancelFirst();
  await clock.advance(2);
  expect(fired).toEqual(['first', 'last']);
});

test.each([-1, Infinity, 'soon'])('advancing by %s is refused', async (duration) => {
  await expect(new ManualClock().advance(duration)).rejects.toMatchObject({ code: 'INVALID_OPTION' });
});
