import type { Change } from '../plan/change.ts';

/** Far enough apart for the common kinds of colour blindness. The loudest goes to the node that gains the most. */
const LOUDEST = '#e8590c';
const COLOURS = ['#2f6fb3', '#8ec5ea', '#2a9d84', '#e9c046', '#b678ad', '#5c4b8a', '#a9cf7c'];
const GREYS = ['#aeb6bf', '#949da8', '#c3c9d0'];

export const OTHERS = GREYS[0] as string;

export interface Palette {
  /** The ids of the servers that have a colour of their own: in a large fleet, those that change the most. */
  readonly named: readonly string[];
  colourOf(id: string): string;
}

export function paletteFor({ nodes }: Change): Palette {
  const all = [...nodes];
  const [[gainer] = []] = all.toSorted(([, a], [, b]) => b.gains - a.gains);
  const busiest = all
    .filter(([id]) => id !== gainer)
    .sort(([, a], [, b]) => b.gains + b.loses - a.gains - a.loses)
    .slice(0, COLOURS.length)
    .map(([id]) => id);
  const named = [...nodes.keys()].filter((id) => id === gainer || busiest.includes(id));
  const quiet = named.filter((id) => id !== gainer);
  const colours = new Map(
    all.map(([id], index) => [
      id,
      id === gainer ? LOUDEST : (COLOURS[quiet.indexOf(id)] ?? GREYS[index % GREYS.length]),
    ]),
  );
  return { named, colourOf: (id) => colours.get(id) ?? OTHERS };
}
