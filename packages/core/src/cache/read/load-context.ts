/** Where a context keeps the controller behind its `signal`. */
const ABORT = Symbol('abort');

const LAZY_SIGNAL: PropertyDescriptor = {
  enumerable: true,
  get(this: { [ABORT]: { readonly signal: AbortSignal } }): AbortSignal {
    return this[ABORT].signal;
  },
};

/**
 * Gives a loader's context its `signal`. Node makes a signal on first use, at several microseconds, and most
 * loaders never look. One shared getter keeps all contexts the same shape.
 */
export function withSignal<T extends object>(
  context: T,
  abort: { readonly signal: AbortSignal },
): T & { readonly signal: AbortSignal } {
  Object.defineProperty(context, ABORT, { value: abort });
  return Object.defineProperty(context, 'signal', LAZY_SIGNAL) as T & { readonly signal: AbortSignal };
}
