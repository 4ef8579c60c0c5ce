import { expect, test } from 'vitest';
import { meta, redis, relayTo, startMock, startNode } from '../../../test/stores/rig.ts';
import { readRole } from '../../redis/src/greeting.ts';
import { json } from './rig.ts';

// Each replacement has the length of what it replaces, so that a Redis reply stays whole.
test.each([
  ['PROXY', meta, 'STAT tcp_backlog', 'STAT proxy_enabled yes\r\nSTAT tcp_backlog', '?protocol=meta'],
  ['GARNET', redis, 'redis_git_sha1', 'garnet_version', ''],
])(
  'doctor warns with %s of a server that needs settings which it cannot see',
  async (code, kind, real, said, query) => {
    const node = await startNode(kind);
    const { port } = await startMock(
      relayTo(node, (chunk, client) => client.write(chunk.toString('latin1').replace(real, said), 'latin1')),
    );
    const codesAt = async (port) => {
      const { nodes } = await json(['doctor', `${kind.backend}://127.0.0.1:${port}${query}`, '--timeout', '20s']);
      return nodes[0].problems.map((problem) => problem.code);
    };
    expect(await codesAt(port)).toContain(code);
    expect(await codesAt(node.port)).not.toContain(code);
  },
);

test('a replica that calls itself a slave, as Dragonfly does, is known for one', async () => {
  const hello = async () => ['mode', 'standalone', 'role', 'slave'].map((word) => Buffer.from(word));
  expect(await readRole(hello)).toEqual({ mode: 'standalone', isReplica: true });
});
