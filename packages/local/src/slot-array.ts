type SlotArray = Uint8Array | Int32Array | Float64Array;

/** A longer copy of `array` that has room for `index`. Growing by half keeps the copying constant per slot. */
export function grown<T extends SlotArray>(array: T, index: number): T {
  const longer = new (array.constructor as new (length: number) => T)(index + (index >>> 1) + 16);
  longer.set(array);
  return longer;
}
