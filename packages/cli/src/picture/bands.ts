import type { Arc } from './arcs.ts';
import type { Palette } from './palette.ts';
import { element, pixels } from './svg.ts';

export const BANDS = ['before', 'after', 'moving'] as const;

export type Band = (typeof BANDS)[number];

/** Path data for the stretch from `start` to `end` of a band. */
export type Shape = (start: number, end: number) => string;

/** One path for each colour. A moving arc has the colour of its new owner, or of its old one if the new is grey. */
export function drawBand(band: Band, arcs: readonly Arc[], palette: Palette, shape: Shape): string {
  const runs: { colour: string; start: number; end: number }[] = [];
  for (const { start, end, from, to } of arcs) {
    if (band === 'moving' && from === to) continue;
    const showsOld = band === 'before' || (band === 'moving' && !palette.named.includes(to));
    const colour = palette.colourOf(showsOld ? from : to);
    const last = runs.at(-1);
    if (last?.colour === colour && last.end === start) last.end = end;
    else runs.push({ colour, start, end });
  }
  const paths = new Map<string, string>();
  for (const { colour, start, end } of runs) paths.set(colour, (paths.get(colour) ?? '') + shape(start, end));
  return element(
    'g',
    { class: band },
    Array.from(paths, ([fill, d]) => element('path', { fill, d })),
  );
}

/** A point on a circle, `turn` of the way round clockwise from the top. */
export function pointAt(x: number, y: number, radius: number, turn: number): string {
  const angle = 2 * Math.PI * turn;
  return `${pixels(x + radius * Math.sin(angle))} ${pixels(y - radius * Math.cos(angle))}`;
}

export function ringShape(x: number, y: number, inner: number, outer: number): Shape {
  const sector: Shape = (start, end) => {
    // An SVG arc cannot close on itself, and a very short one is as good as a line.
    if (end - start > 0.25) return sector(start, (start + end) / 2) + sector((start + end) / 2, end);
    const along = (radius: number, clockwise: number): string =>
      end - start < 0.01 ? 'L' : `A${radius} ${radius} 0 0 ${clockwise} `;
    return (
      `M${pointAt(x, y, outer, start)}${along(outer, 1)}${pointAt(x, y, outer, end)}` +
      `L${pointAt(x, y, inner, end)}${along(inner, 0)}${pointAt(x, y, inner, start)}Z`
    );
  };
  return sector;
}

export function stripShape(x: number, y: number, width: number, height: number): Shape {
  return (start, end) =>
    `M${pixels(x + start * width)} ${y}H${pixels(x + end * width)}v${height}H${pixels(x + start * width)}Z`;
}
