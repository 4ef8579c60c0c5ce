import { type Change, headline } from '../plan/change.ts';
import { count, counted, percent } from '../terminal/figures.ts';
import { type Arc, groupedArcs, magnify, sampleArcs, trueArcs } from './arcs.ts';
import { BANDS, type Band, drawBand, pointAt, ringShape, stripShape } from './bands.ts';
import { drawLegend, ROW_HEIGHT } from './legend.ts';
import { type Palette, paletteFor } from './palette.ts';
import { element, textElement } from './svg.ts';

const WIDTH = 840;
const HEIGHT = 490;
const CENTRE = { x: 228, y: 254 };
const PANEL = { x: 470, y: 84, width: 340 };
const STRIP = { x: PANEL.x + 56, bottom: 442, width: PANEL.width - 56, gap: 4 };
const RADII: Record<Band, [inner: number, outer: number]> = {
  before: [104, 128],
  after: [132, 156],
  moving: [162, 188],
};
const TITLES: Record<Band, string> = { before: 'Before', after: 'After', moving: 'Moving' };
/** About as many arcs as there is room for round the ring. */
const MAX_ARCS = 540;
const MAGNIFIED_ARCS = 32;
const INK = '#1f2328';
const FAINT_INK = '#59636e';
const TRACK = '#f0f2f4';
const PAPER = '#fff';

/** An SVG picture of the ring before and after a change. It has its own background, so it suits a dark page too. */
export async function drawChange(change: Change): Promise<string> {
  const palette = paletteFor(change);
  const placed = await trueArcs(change);
  const arcs = placed ?? groupedArcs(change);
  const crowded = arcs.length > MAX_ARCS;
  const title = `From ${counted(change.from.ring.nodes.length, 'node')} to ${count(change.to.ring.nodes.length)}`;
  const frame = {
    xmlns: 'http://www.w3.org/2000/svg',
    width: WIDTH,
    height: HEIGHT,
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
  };
  const font = { 'font-family': 'Helvetica, Arial, sans-serif', 'font-size': 13, fill: INK };
  const caption = placed
    ? `A key belongs to the arc that its hash falls in.${crowded ? ` The ring's ${count(arcs.length)} arcs are sampled at ${MAX_ARCS} even steps.` : ''}`
    : 'Keys are grouped by their old owner: an arc shows a share of the keys, not a range of hashes.';
  const picture = element('svg', { ...frame, role: 'img', ...font }, [
    textElement('title', {}, `${title}. ${headline(change)}.`),
    element('rect', { width: WIDTH, height: HEIGHT, rx: 8, fill: PAPER }),
    textElement('text', { x: 30, y: 36, 'font-size': 16, 'font-weight': 'bold' }, title),
    ...drawRing(crowded ? sampleArcs(arcs, MAX_ARCS) : arcs, palette),
    ...drawCentre(change),
    ...drawLegend(change, palette, PANEL.x, PANEL.y, PANEL.width),
    ...(placed && crowded ? drawMagnified(placed, palette) : []),
    textElement('text', { x: 30, y: HEIGHT - 18, fill: FAINT_INK }, caption),
  ]);
  return `${picture}\n`;
}

function drawRing(arcs: readonly Arc[], palette: Palette): string[] {
  const { x, y } = CENTRE;
  return BANDS.flatMap((band) => {
    const [inner, outer] = RADII[band];
    const middle = y + (inner + outer) / 2;
    return [
      element('circle', {
        cx: x,
        cy: y,
        r: (inner + outer) / 2,
        fill: 'none',
        stroke: TRACK,
        'stroke-width': outer - inner,
      }),
      drawBand(band, arcs, palette, ringShape(x, y, inner, outer)),
      element('rect', { x: x - 27, y: middle - 8, width: 54, height: 16, rx: 8, fill: PAPER, stroke: FAINT_INK }),
      textElement('text', { x, y: middle + 4, 'font-size': 12, 'text-anchor': 'middle' }, TITLES[band]),
    ];
  });
}

function drawCentre({ moved, exact }: Change): string[] {
  const { x, y } = CENTRE;
  const figure = `${exact || moved === 1 ? '' : '≈'}${percent(moved)}`;
  return [
    textElement('text', { x, y: y + 4, 'font-size': 34, 'font-weight': 'bold', 'text-anchor': 'middle' }, figure),
    textElement('text', { x, y: y + 26, 'text-anchor': 'middle', fill: FAINT_INK }, 'of the keys move'),
  ];
}

function drawMagnified(all: readonly Arc[], palette: Palette): string[] {
  const { start, end, arcs } = magnify(all, MAGNIFIED_ARCS);
  const turn = (start + end) / 2;
  const [, rim] = RADII.moving;
  const corners = [
    pointAt(CENTRE.x, CENTRE.y, rim + 3, turn),
    ...[-0.005, 0.005].map((side) => pointAt(CENTRE.x, CENTRE.y, rim + 13, turn + side)),
  ];
  const top = Math.max(270, PANEL.y + (palette.named.length + 1) * ROW_HEIGHT + 60);
  const { x, width, gap, bottom } = STRIP;
  const height = Math.floor((bottom - top - 2 * gap) / BANDS.length);
  const heading = `Close-up at ▼: 1/${count(Math.round(1 / (end - start)))} of the ring, arc by arc`;
  return [
    element('path', { d: `M${corners.join('L')}Z` }),
    textElement('text', { x: PANEL.x, y: top - 14, 'font-weight': 'bold' }, heading),
    ...BANDS.flatMap((band, index) => {
      const y = top + index * (height + gap);
      return [
        textElement('text', { x: PANEL.x, y: y + height / 2 + 4 }, TITLES[band]),
        element('rect', { x, y, width, height, fill: TRACK }),
        drawBand(band, arcs, palette, stripShape(x, y, width, height)),
      ];
    }),
  ];
}
