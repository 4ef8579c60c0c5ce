import stringWidth from 'string-width';
import type { Change, NodeChange } from '../plan/change.ts';
import { counted, percent } from '../terminal/figures.ts';
import { OTHERS, type Palette } from './palette.ts';
import { element, textElement } from './svg.ts';

export const ROW_HEIGHT = 22;
const MAX_NAME_WIDTH = 26;

/** A table of the nodes' colours and shares, with its heading's baseline at `y`. */
export function drawLegend(change: Change, palette: Palette, x: number, y: number, width: number): string[] {
  const rows = palette.named.map((id) => {
    const { node, status, before, after } = change.nodes.get(id) as NodeChange;
    const shares = [status === 'added' ? '–' : percent(before), status === 'removed' ? '–' : percent(after)];
    return { colour: palette.colourOf(id), name: shorten(node), shares };
  });
  const others = [...change.nodes].filter(([id]) => !palette.named.includes(id)).map(([, node]) => node);
  if (others.length > 0) {
    const sum = (side: 'before' | 'after'): string => percent(others.reduce((total, node) => total + node[side], 0));
    rows.push({ colour: OTHERS, name: counted(others.length, 'other node'), shares: [sum('before'), sum('after')] });
  }
  const cells = (texts: readonly string[], baseline: number): string[] =>
    texts.map((text, index) =>
      textElement('text', { x: x + width - 64 * (1 - index), y: baseline, 'text-anchor': 'end' }, text),
    );
  return [
    element('g', { 'font-weight': 'bold' }, [
      textElement('text', { x, y }, 'Share of the keys'),
      ...cells(['Before', 'After'], y),
    ]),
    ...rows.flatMap(({ colour, name, shares }, index) => {
      const baseline = y + (index + 1) * ROW_HEIGHT + 2;
      return [
        element('rect', { x, y: baseline - 11, width: 12, height: 12, rx: 2, fill: colour }),
        textElement('text', { x: x + 20, y: baseline }, name),
        ...cells(shares, baseline),
      ];
    }),
  ];
}

/** Cuts from the middle, since the names of a fleet differ at their start or at their end. */
function shorten(name: string): string {
  if (stringWidth(name) <= MAX_NAME_WIDTH) return name;
  const signs = [...name];
  for (let kept = MAX_NAME_WIDTH / 2; ; kept--) {
    const short = `${signs.slice(0, kept).join('')}…${signs.slice(1 - kept).join('')}`;
    if (stringWidth(short) <= MAX_NAME_WIDTH) return short;
  }
}
