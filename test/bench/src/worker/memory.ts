/** The heap and the buffers that survive a full collection. */
export function liveBytes(): number {
  if (!globalThis.gc) throw new Error('Measuring memory needs --expose-gc');
  // Dead buffers are freed in the background, which the next collection waits for.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}
