// Runs inside `next start`. Next.js hands the work that outlasts a response to its host's `waitUntil`, so a test can ask
// here when that work has ended.
const running = new Set();

function waitUntil(work) {
  const end = work.catch(console.error).finally(() => running.delete(end));
  running.add(end);
}

globalThis[Symbol.for('@next/request-context')] = { get: () => ({ waitUntil }) };

process.on('message', async () => {
  while (running.size > 0) await Promise.all(running);
  process.send('idle');
});
