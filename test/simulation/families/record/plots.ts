import { Chance } from '../../chance.ts';
import { type CallName, drawCall } from '../../scenario.ts';
import { drawRecordSetting, type RecordScenario } from './draw.ts';

/** Lays out one schedule. Every process starts on `m` alone, unless the plot gives other nodes. */
export interface Stage {
  readonly chance: Chance;
  urlOf(nodes: readonly string[], port?: number): string;
  call(atMs: number, slot: number, name: CallName, follower?: number, followsWith?: CallName): void;
  propose(atMs: number, slot: number, nodes: readonly string[]): void;
  /** The processes take a call every 100 ms, and so renew their views and vote. */
  busy(fromMs: number, untilMs: number, slots: readonly number[]): void;
  step(step: RecordScenario['steps'][number]): void;
}

export interface Plot {
  readonly nodes?: readonly string[];
  readonly switchForMs?: number;
  readonly upkeep?: RecordScenario['upkeep'];
  readonly ejectAfterOf?: RecordScenario['ejectAfterOf'];
  lay(stage: Stage): void;
}

/** A family's `draw` that takes the plots in turn. The seed varies the keys and the delays. */
export function drawRecordPlots(plots: Readonly<Record<string, Plot>>): (seed: number) => RecordScenario {
  const names = Object.keys(plots);
  return (seed) => {
    const chance = new Chance(seed);
    const theme = names[seed % names.length];
    const { nodes = ['m'], switchForMs = 0, upkeep, ejectAfterOf, lay } = plots[theme];
    const drawn = drawRecordSetting(seed, chance);
    const urlOf = (listed: readonly string[], port = 1) =>
      `${drawn.backend}://${listed.map((node) => `${node}:${port}`)}`;
    const setting = {
      ...drawn,
      theme,
      url: urlOf(nodes),
      keys: drawn.keys.map((key) => ({ ...key, tags: [] })),
      clearable: false,
      slowShares: [0, 0, 0],
      announceForMs: 0,
      switchForMs,
    };
    const steps: RecordScenario['steps'][number][] = [];
    lay({
      chance,
      urlOf,
      busy(fromMs, untilMs, slots) {
        for (const slot of slots) steps.push({ kind: 'busy', slot, forMs: untilMs - fromMs, atMs: fromMs });
      },
      call(atMs, slot, name, follower, followsWith) {
        const keys = name === 'touch' || name === 'getOrLoad' ? setting.keys.slice(0, 1) : setting.keys;
        const plain = {
          slot,
          keys,
          follower,
          followsWith,
          followsConfirmed: true,
          takesMs: 0,
          leavesRow: true,
          withinMs: Infinity,
          atMs,
        };
        steps.push({ ...drawCall(setting, chance, name), ...plain });
      },
      propose: (atMs, slot, listed) => void steps.push({ kind: 'propose', slot, url: urlOf(listed), atMs }),
      step: (step) => void steps.push(step),
    });
    return { ...setting, discovers: false, upkeep, ejectAfterOf, steps };
  };
}
