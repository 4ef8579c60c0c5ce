const identities = new WeakMap<object, number>();
let nextIdentity = 0;

/**
 * 32 well-mixed bits that stand for a key, so that a policy can remember it without keeping it alive.
 * Keys that a `Map` treats as equal have equal fingerprints. A collision can cost a hit, never a wrong value.
 */
export function fingerprint(key: unknown): number {
  if (typeof key === 'string') return ofText(key);
  if (typeof key === 'number' && (key | 0) === key) return mix(key);
  if ((typeof key === 'object' && key !== null) || typeof key === 'function') return mix(identityOf(key));
  return ofText(String(key));
}

/** Spreads every bit of `bits` over the whole word, one to one (MurmurHash3's finalizer). */
export function mix(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** Two UTF-16 units a step. The ring's xxHash will not do: it loads asynchronously, and a constructor cannot wait. */
function ofText(text: string): number {
  let hash = mix(text.length);
  let end = text.length;
  for (; end > 1; end -= 2) {
    hash = Math.imul(hash ^ text.charCodeAt(end - 1) ^ (text.charCodeAt(end - 2) << 16), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  if (end === 1) hash ^= text.charCodeAt(0);
  return mix(hash);
}

function identityOf(key: object): number {
  let identity = identities.get(key);
  if (identity === undefined) {
    identity = nextIdentity++;
    identities.set(key, identity);
  }
  return identity;
}
