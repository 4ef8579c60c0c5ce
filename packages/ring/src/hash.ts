import xxhash from 'xxhash-wasm';

/** xxHash32 of the text's UTF-8 bytes, unsigned. The seed defaults to 0. */
export type SeededHash = (text: string, seed?: number) => number;

let loading: Promise<SeededHash> | undefined;

/** Every caller shares one WebAssembly instance, since each reserves gigabytes of address space. */
export function loadHash(): Promise<SeededHash> {
  loading ??= xxhash().then(({ h32 }) => h32);
  return loading;
}

/** MurmurHash3's finalizer: a one-to-one scrambling of 32 bits. The result is signed. */
export function mix32(bits: number): number {
  let mixed = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return mixed ^ (mixed >>> 16);
}
