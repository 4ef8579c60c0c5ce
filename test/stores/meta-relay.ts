import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { startMock } from './rig.ts';

// Debian has one memcached, built without the proxy. These stand in for the others, in front of real servers.
// Requests and replies are Latin-1 text, so that values pass unchanged.

async function pass({ host, port }, request) {
  const socket = connect({ host, port });
  socket.write(`${request}quit\r\n`, 'latin1');
  return (await buffer(socket)).toString('latin1');
}

/** Splits each connection into requests, and replies to them in order with what `answer` gives. */
async function startMetaRelay(answer) {
  const relay = await startMock((client) => {
    let [unread, replied] = ['', Promise.resolve()];
    client.setEncoding('latin1').on('data', (chunk) => {
      unread += chunk;
      for (let end = unread.indexOf('\r\n'); end >= 0; end = unread.indexOf('\r\n')) {
        const words = unread.slice(0, end).split(' ');
        const size = { ms: words[2], add: words[4] }[words[0]];
        const length = end + 2 + (size === undefined ? 0 : Number(size) + 2);
        if (unread.length < length) return;
        const request = unread.slice(0, length);
        unread = unread.slice(length);
        replied = replied.then(async () => {
          if (words[0] === 'quit') client.end();
          else client.write(await answer(request, words), 'latin1');
        });
      }
    });
  });
  return { ...relay, address: `${relay.host}:${relay.port}` };
}

/** memcached 1.6.13 to 1.6.17: an `mg` needs a flag, a miss echoes nothing, and a write's reply has a stray space. */
export function startOlderMemcached(node) {
  return startMetaRelay(async (request, words) => {
    if (words[0] === 'mg' && words.length === 2) return 'CLIENT_ERROR bad command line format\r\n';
    const reply = await pass(node, request);
    return words[0] === 'mg' ? reply.replace(/^EN .*/, 'EN') : reply.replace(/^(HD|NS|EX|NF) /, '$1  ');
  });
}

/** memcached 1.6.27 or later, as far as its requests go: it takes the flag `E`, and notes each in `chosen`. */
export async function startNewerMemcached(node) {
  const chosen = [];
  const relay = await startMetaRelay((request, words) => {
    if (words[0] !== 'mg') chosen.push(words.slice(2).find((word) => /^E\d+$/.test(word)));
    return pass(node, request.replace(/ E\d+/, ''));
  });
  return { ...relay, chosen };
}

/**
 * memcached's own proxy: it spreads keys over `backends`, and answers for one that it cannot reach. Early releases give
 * the same answer for one that complains of a request.
 */
export async function startMemcachedProxy(backends, { version = '1.6.23', hidesComplaints = false } = {}) {
  const FAILURE = 'SERVER_ERROR backend failure\r\n';
  const backendOf = (key) => backends[crc32(key) % backends.length];
  const relay = await startMetaRelay(async (request, [verb, key]) => {
    if (verb === 'stats') return `STAT version ${version}\r\nEND\r\n`;
    const reply = await pass(backendOf(key), request).catch(() => FAILURE);
    return hidesComplaints && reply.startsWith('CLIENT_ERROR') ? FAILURE : reply;
  });
  return { ...relay, backendOf };
}
