import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished } from 'vitest';

/** A bare connection that lasts until its test ends. Both servers take commands as lines of text. */
export async function dial({ host, port }: { host: string; port: number }) {
  const socket = connect({ host, port });
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  const client = {
    socket,
    received: '',
    send: (line: string) => void socket.write(`${line}\r\n`),
    receives: (text: string) => expect.poll(() => client.received).toContain(text),
    ends: () => expect.poll(() => socket.closed).toBe(true),
    async ask(line: string, reply: string) {
      client.received = '';
      client.send(line);
      await client.receives(reply);
    },
  };
  socket.on('error', () => {});
  socket.on('data', (chunk) => {
    client.received += chunk;
  });
  return client;
}

export async function refuses(address: { host: string; port: number }) {
  return dial(address).then(
    () => false,
    (error) => error.code === 'ECONNREFUSED',
  );
}
