/** FNV-1a with its high bits folded in, for a table in this process. It is never stored, and places no key on a node. */
export function quickHash(text: string): number {
  let hash = 0x811c_9dc5 | 0;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x0100_0193);
  return hash ^ (hash >>> 15);
}
