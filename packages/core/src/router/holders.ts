import type { RingwayError } from '@ringway/contract';
import type { Node } from '../node/node.ts';
import type { Plan } from '../route/route.ts';
import { moveOf } from './moves.ts';

export function hasOneHolder({ waves }: Plan): boolean {
  return waves.length === 1 && waves[0]?.length === 1;
}

/**
 * Sends a write to every holder, and says whether any gave a truthy answer. It rejects if an owner fails. Any other
 * holder that misses the write is owed a delete, or it would serve the old value once the owner is out.
 */
export async function sendToHolders(
  key: string,
  plan: Plan,
  request: (node: Node, plan: Plan) => Promise<unknown>,
): Promise<boolean> {
  let found = false;
  let failure: unknown;
  const send = async (node: Node): Promise<unknown> => {
    if (!node.accepting && !isOwner(node, plan)) return node.invalidate(key);
    try {
      if (await request(node, plan)) found = true;
    } catch (error) {
      if (isOwner(node, plan)) failure = error;
      else node.home(key).owe(key, error as RingwayError);
    }
  };
  for (const wave of plan.waves) await Promise.all(wave.map(send));
  if (failure) throw failure;
  return found;
}

/** After a write on the plan's owner alone. The other owner of a move holds no copy, unless it is a replica too. */
export async function clearCopies(key: string, plan: Plan): Promise<void> {
  if (hasOneHolder(plan)) return;
  const move = moveOf(plan);
  const isReplica = (node: Node): boolean =>
    !isOwner(node, plan) || [move?.from, move?.to].every((side) => side?.targets.includes(node));
  const others = plan.waves.flat().filter((node) => node !== plan.owner && isReplica(node));
  await Promise.all(others.map((node) => node.invalidate(key)));
}

function isOwner(node: Node, plan: Plan): boolean {
  const move = moveOf(plan);
  return node === plan.owner || node === move?.from.owner || node === move?.to.owner;
}
