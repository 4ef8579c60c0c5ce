// Owes a delete to a server that has gone, and never closes. It must say so, and end by itself.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createCache } from 'ringway';

const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
await once(server, 'listening');
server.unref();

const cache = await createCache(`${process.argv[2]}://127.0.0.1:${server.address().port}`);
cache.on('error', ({ message }) => {
  if (message.startsWith('The process ends')) console.log('reported');
});
await cache.delete('k');
