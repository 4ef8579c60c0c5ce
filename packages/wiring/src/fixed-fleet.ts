import { RingwayError } from '@ringway/contract';
import { createLayout, type Fleet, isSameList } from '@ringway/core';
import type { Configuration } from '@ringway/options';
import { listOf } from './lists.ts';
import type { Changer } from './steering.ts';

/**
 * A fleet without a record takes a new login, and nothing else. Other processes would not learn of a change, and their
 * writes would miss the nodes that this process reads.
 */
export function fixedFleet(fleet: Fleet, { nodes: own, settings }: Configuration): Changer {
  return {
    async change(nodes, given) {
      if (!isSameList(listOf(nodes, { ...settings, ...given }), listOf(own, settings))) {
        const problem = 'This fleet is fixed, so setNodes can change only its login';
        throw new RingwayError('INVALID_OPTION', `${problem}. To change more, give every process coordinate: true`);
      }
      const layout = await createLayout({ ...fleet.layout.spec, nodes });
      fleet.arrange({
        from: undefined,
        to: { layout, gone: [] },
        phase: undefined,
        struck: [],
        stamp: 0,
        history: { fences: [], floor: -Infinity, stamps: undefined },
        changesBegun: 0,
      });
    },
  };
}
