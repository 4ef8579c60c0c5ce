import { RESERVED_PREFIX } from '@ringway/contract';
import { type Entry, type Payload, randomNonce } from './entry.ts';

/** The codec number of an entry whose payload lists its chunks. It is stored. */
const CHUNKED = 254;
/** Offsets in that payload. docs/formats.md describes each field. */
const AT = { id: 0, bytes: 12, chunkBytes: 16, codec: 20, compressed: 21 } as const;
export const MANIFEST_BYTES = 22;
/** The bounds of the options. Whatever else is stored is no manifest, and must not make a reader allocate. */
const MIN_CHUNK_BYTES = 1024;
const MAX_BYTES = 128 * 1024 * 1024;

/** Says where a payload's bytes are, and how they are to be decoded. */
export interface Manifest extends Omit<Payload, 'bytes'> {
  /** Random for each write, in hexadecimal. So a chunk never changes, and needs no lease. */
  readonly id: string;
  readonly bytes: number;
  readonly chunkBytes: number;
}

export interface Chunk {
  readonly key: string;
  readonly start: number;
  readonly end: number;
}

export function isChunked(entry: Entry): boolean {
  return entry.codec === CHUNKED;
}

export function createManifest({ bytes, codec, compressed }: Payload, chunkBytes: number): Manifest {
  return { id: randomNonce().toString('hex'), bytes: bytes.length, chunkBytes, codec, compressed };
}

export function manifestIn(entry: Entry | undefined): Manifest | undefined {
  const payload = entry && isChunked(entry) ? entry.payload : undefined;
  if (payload?.length !== MANIFEST_BYTES) return undefined;
  const manifest = {
    id: payload.toString('hex', AT.id, AT.bytes),
    bytes: payload.readUInt32LE(AT.bytes),
    chunkBytes: payload.readUInt32LE(AT.chunkBytes),
    codec: payload.readUInt8(AT.codec),
    compressed: payload.readUInt8(AT.compressed) === 1,
  };
  return manifest.bytes <= MAX_BYTES && manifest.chunkBytes >= MIN_CHUNK_BYTES ? manifest : undefined;
}

export function payloadOf(manifest: Manifest): Payload {
  const bytes = Buffer.alloc(MANIFEST_BYTES);
  bytes.write(manifest.id, AT.id, 'hex');
  bytes.writeUInt32LE(manifest.bytes, AT.bytes);
  bytes.writeUInt32LE(manifest.chunkBytes, AT.chunkBytes);
  bytes.writeUInt8(manifest.codec, AT.codec);
  bytes.writeUInt8(Number(manifest.compressed), AT.compressed);
  return { bytes, codec: CHUNKED, compressed: false };
}

export function chunkCount({ bytes, chunkBytes }: Manifest): number {
  return Math.ceil(bytes / chunkBytes);
}

/** Gives the function that names each chunk. All the names of a long key's chunks may not fit in memory at once. */
export function chunksOf(key: string, { id, bytes, chunkBytes }: Manifest): (index: number) => Chunk {
  // This hash tag puts the chunks into their key's slot on a Redis Cluster.
  const tag = /^[^{]*\{([^}]+)\}/.exec(key)?.[1] ?? key;
  return (index) => ({
    key: `${RESERVED_PREFIX}x:{${tag}}:${id}:${index}`,
    start: index * chunkBytes,
    end: Math.min((index + 1) * chunkBytes, bytes),
  });
}
