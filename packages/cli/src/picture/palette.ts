import type { Change } from '../plan/change.ts';

/** For the node that changes the most. */
const LOUDEST = '#e8590c';
const COLOURS = ['#2f6fb3', '#8ec5ea', '#2a9d84', '#e9c046', '#b678ad', '#5c4b8a', '#a9cf7c'];
const GREYS = ['#aeb6bf', '#949da8', '#c3c9d0'];
/** In a large fleet, a node stays grey if it changes less than this, next to the one that changes the most. */
const LEAST_NOTABLE = 0.25;

export const OTHERS = GREYS[0] as string;

export interface Palette {
  /** The ids of the servers that have a colour of their own, in the fleet's order. */
  readonly named: readonly string[];
  colourOf(id: string): string;
}

export function paletteFor({ nodes }: Change): Palette {
  const ranked = Array.from(nodes, ([id, { gains, loses }]) => ({ id, gains, traffic: gains + loses })).sort(
    (a, b) => b.traffic - a.traffic || b.gains - a.gains,
  );
  const [busiest, ...rest] = ranked as [(typeof ranked)[number], ...typeof ranked];
  const least = rest.length > COLOURS.length ? busiest.traffic * LEAST_NOTABLE : 0;
  const notable = rest.slice(0, COLOURS.length).filter(({ traffic }) => traffic >= least);
  const ids = [...nodes.keys()];
  const coloured = ids.filter((id) => notable.some((node) => node.id === id));
  const colours = new Map(ids.map((id, index) => [id, COLOURS[coloured.indexOf(id)] ?? GREYS[index % GREYS.length]]));
  colours.set(busiest.id, LOUDEST);
  return {
    named: ids.filter((id) => id === busiest.id || coloured.includes(id)),
    colourOf: (id) => colours.get(id) ?? OTHERS,
  };
}
