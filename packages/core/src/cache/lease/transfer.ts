import { CHUNK_KEYS, mapInChunks } from '../../batches.ts';
import type { Node } from '../../node/node.ts';
import { type Chunk, chunkCount, chunksOf, type Manifest } from '../entry/manifest.ts';

/** How much of one value is in flight at once, so that other keys' requests get their turn. */
const WINDOW_BYTES = 4 * 1024 * 1024;

/** One value's chunks on one node. */
export interface Place {
  readonly node: Node;
  readonly key: string;
  readonly manifest: Manifest;
}

/** Rejects if the node fails or turns a chunk down. */
export async function writeChunks(place: Place, bytes: Uint8Array, ttlMs: number): Promise<void> {
  const whole = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  await visit(place, (node, { key, start, end }) => node.put(key, whole.subarray(start, end), ttlMs, 'always'));
}

/** Gives `undefined` if one is missing, and rejects if the node fails. */
export async function readChunks(place: Place): Promise<Buffer | undefined> {
  const bytes = Buffer.allocUnsafe(place.manifest.bytes);
  let isWhole = true;
  await visit(place, async (node, { key, start, end }) => {
    const item = isWhole ? await node.get(key) : undefined;
    if (item?.bytes.length === end - start) bytes.set(item.bytes, start);
    else isWhole = false;
  });
  return isWhole ? bytes : undefined;
}

/** Says whether they are all there. */
export function touchChunks(place: Place, ttlMs: number): Promise<boolean> {
  return visit(place, (node, { key }) => node.touch(key, ttlMs)).then(
    (touched) => !touched.includes(false),
    () => false,
  );
}

function visit<T>({ node, key, manifest }: Place, act: (node: Node, chunk: Chunk) => Promise<T>): Promise<T[]> {
  const atOnce = Math.min(Math.ceil(WINDOW_BYTES / (manifest.chunkBytes + key.length)), CHUNK_KEYS);
  const chunkAt = chunksOf(key, manifest);
  const visitOne = (index: number): Promise<T> => {
    const chunk = chunkAt(index);
    return act(node.home(chunk.key), chunk);
  };
  return mapInChunks([...Array(chunkCount(manifest)).keys()], visitOne, atOnce);
}
