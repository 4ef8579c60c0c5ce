import fc from 'fast-check';
import { Utils } from 'memjs';
import { expect, test, vi } from 'vitest';
import { Framer } from '../src/binary/framer.ts';
import { anyBytes, cutsOf, damaged, SEEDED } from './chunks.ts';

/** The frames that memjs finds in what the framer delivers. An error's code ends the list. */
function frame(chunks) {
  const seen = [];
  const framer = new Framer((frames) => {
    for (let rest = frames; rest.length > 0; ) {
      const length = 24 + Utils.parseMessage(rest).header.totalBodyLength;
      seen.push(rest.toString('hex', 0, length));
      rest = rest.subarray(length);
    }
  });
  try {
    for (const chunk of chunks) framer.push(chunk);
  } catch (error) {
    seen.push(error.code);
  }
  return seen;
}

const responseOf = (value, tag) => Utils.makeRequestBuffer(0, '', 'flag', value, tag).fill(0x81, 0, 1);
const responses = fc.array(
  fc.tuple(anyBytes, fc.nat(8191)).map(([value, tag]) => responseOf(value, tag)),
  { minLength: 1, maxLength: 4 },
);
const hexOf = (list) => list.map((each) => each.toString('hex'));

test('frames come out whole and in order wherever the stream is cut', () => {
  const property = fc.property(responses, (list) => {
    const readings = new Set(cutsOf(Buffer.concat(list)).map((chunks) => frame(chunks).join()));
    expect([...readings]).toEqual([hexOf(list).join()]);
  });
  fc.assert(property, SEEDED);
});

test('noise after good frames leaves them intact, and ends in nothing worse than a protocol error', () => {
  const noises = fc.oneof(anyBytes, damaged(responses.map((list) => Buffer.concat(list))));
  const property = fc.property(responses, noises, (list, noise) => {
    const stream = Buffer.concat([...list, noise]);
    const seen = frame([stream]);
    expect(seen.slice(0, list.length)).toEqual(hexOf(list));
    for (const each of seen) expect(each).toMatch(/^(81[0-9a-f]+|PROTOCOL_ERROR)$/);
    expect(frame(cutsOf(stream).at(-1))).toEqual(seen);
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});

test('a large frame is put together once, however many chunks bring it', () => {
  const large = responseOf(Buffer.alloc(100_000), 1);
  const chunks = Array.from({ length: 101 }, (_, i) => large.subarray(i * 1000, (i + 1) * 1000));
  const concat = vi.spyOn(Buffer, 'concat');
  const seen = frame(chunks);
  const joins = concat.mock.calls.length;
  concat.mockRestore();
  expect([seen.length, joins]).toEqual([1, 1]);
});
