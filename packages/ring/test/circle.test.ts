import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Circle } from '../src/circle.ts';
import { movedRanges } from '../src/moves.ts';

const LAST = 2 ** 32 - 1;

/** A key is its own position, so that these rings can be checked by eye. */
function circle(...pointsByNode) {
  const ranked = pointsByNode.map((points, node) => ({
    node,
    count: points.length,
    draw: () => Uint32Array.from(points),
  }));
  return new Circle(Number, ranked);
}

test('a key goes to the point it hits, else the next one, wrapping round', () => {
  const ring = circle([10, 30], [20]);
  expect([0, 10, 11, 20, 21, 31, LAST].map((key) => ring.owner(`${key}`))).toEqual([0, 0, 1, 1, 0, 0, 0]);
});

test('a shared point goes to the first node, with the other as its next owner', () => {
  const ring = circle([10], [10], [20]);
  expect(ring.owners('5', 3)).toEqual([0, 1, 2]);
  expect(ring.shares()).toEqual([1 - 10 / 2 ** 32, 0, 10 / 2 ** 32]);
});

test('a node without points is the last of the owners', () => {
  expect(circle([], [20], [10]).owners('15', 3)).toEqual([1, 2, 0]);
});

test('moved ranges are joined, and cut where the circle wraps', () => {
  const ranges = movedRanges(circle([100]), circle([100], [10, 20]), (from, to) => from === to);
  expect([...ranges]).toEqual([
    { start: 0, end: 20, from: 0, to: 1 },
    { start: 101, end: LAST, from: 0, to: 1 },
  ]);
});

test('the index finds the same point as a plain search', () => {
  const position = fc.oneof(fc.nat(5), fc.integer({ min: 0, max: LAST }), fc.constant(LAST));
  const fleet = fc.array(fc.array(position, { minLength: 1, maxLength: 40 }), { minLength: 1, maxLength: 5 });
  const property = fc.property(fleet, position, (pointsByNode, key) => {
    const sorted = pointsByNode
      .flatMap((points, node) => points.map((point) => ({ point, node })))
      .sort((a, b) => a.point - b.point);
    const expected = sorted.find(({ point }) => point >= key) ?? sorted[0];
    expect(circle(...pointsByNode).owner(`${key}`)).toBe(expected.node);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
