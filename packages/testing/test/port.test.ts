import { randomInt } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { reservePort } from '../src/port.ts';

vi.mock('node:crypto', { spy: true });

test('a reserved port is not handed out again, though nothing listens on it', async () => {
  const first = await reservePort();
  vi.mocked(randomInt).mockClear().mockReturnValueOnce(first.port);
  const second = await reservePort();
  first.release();
  second.release();
  expect(vi.mocked(randomInt).mock.results[0].value).toBe(first.port);
  expect(second.port).not.toBe(first.port);
});
