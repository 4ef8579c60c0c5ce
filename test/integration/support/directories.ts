// Servers on loopback that tell a client where its nodes are. Each asks its function on every request.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import packet from 'dns-packet';
import { onTestFinished } from 'vitest';
import { startMock } from '../../stores/rig.ts';

const SERVFAIL = 2;

/** Answers questions of one type, and fails while `records` gives `undefined`. Gives its address. */
export async function startNameServer(type, records) {
  const socket = createSocket('udp4', (bytes, peer) => {
    const { id, questions } = packet.decode(bytes);
    const found = questions[0].type === type ? records() : [];
    const answers = (found ?? []).map((data) => ({ name: questions[0].name, type, ttl: 0, data }));
    const flags = packet.RECURSION_AVAILABLE | (found ? 0 : SERVFAIL);
    socket.send(packet.encode({ type: 'response', id, flags, questions, answers }), peer.port, peer.address);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void socket.close());
  return `127.0.0.1:${socket.address().port}`;
}

/** Answers `config get cluster`, and fails while `nodes` gives `undefined`. Gives its address. */
export async function startConfigEndpoint(nodes) {
  let version = 0;
  function reply() {
    const entries = nodes()?.map(({ host, port }) => `${host}|${host}|${port}`);
    if (!entries) return 'SERVER_ERROR busy\r\n';
    const body = `${++version}\n${entries.join(' ')}\n`;
    return `CONFIG cluster 0 ${body.length}\r\n${body}\r\nEND\r\n`;
  }
  const { host, port } = await startMock((socket) => socket.on('data', () => socket.write(reply())));
  return `${host}:${port}`;
}
