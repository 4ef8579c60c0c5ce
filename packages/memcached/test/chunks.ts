import fc from 'fast-check';

export const SEEDED = { seed: 11211, numRuns: 150 };

/** Every way to cut `stream` in two, and then a byte at a time. */
export function cutsOf(stream) {
  const inTwo = Array.from(stream, (_, at) => [stream.subarray(0, at + 1), stream.subarray(at + 1)]);
  return [...inTwo, Array.from(stream, (byte) => Buffer.of(byte))];
}

export const anyBytes = fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes));

/** A stream with a few bytes overwritten, which gets further into a parser than noise does. */
export function damaged(streams) {
  return fc.tuple(streams, fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 })).map(([stream, edits]) => {
    const copy = Buffer.from(stream);
    for (const [at, byte] of edits) copy[at % copy.length] = byte;
    return copy;
  });
}
