import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import { converse } from '../../stores/rig.ts';

const run = promisify(execFile);

/** Runs Python with the real pymemcache. The script gets `given`, and what it leaves in `result` comes back. */
export async function pymemcache(script, given) {
  const program = [
    'import json, sys',
    'from pymemcache import Client, HashClient',
    'given, result = json.loads(sys.argv[1]), None',
    script,
    'print(json.dumps(result, default=bytes.decode))',
  ];
  // Debian's package is visible only to Debian's interpreter.
  const { stdout } = await run('/usr/bin/python3', ['-c', program.join('\n'), JSON.stringify(given)]);
  return JSON.parse(stdout);
}

export async function withRedis({ host, port }, use) {
  const client = new Redis({ host, port });
  try {
    return await use(client);
  } finally {
    client.disconnect();
  }
}

/** What one node holds under the keys, as text or `null`, according to ioredis or pymemcache. */
export function readDirectly({ backend }, node, keys) {
  if (backend === 'redis') return withRedis(node, (client) => client.mget(keys));
  const script =
    "client = Client(given['node'], allow_unicode_keys=True)\nresult = [client.get(k) for k in given['keys']]";
  return pymemcache(script, { node: node.address, keys });
}

/** The seconds that the key has left on the node: -1 for no expiry, and `undefined` if it is not there. */
export async function secondsLeft({ backend }, node, key) {
  const reply = await converse(node, backend === 'redis' ? `ttl ${key}` : `mg ${key} t`);
  const seconds = /^(?::|HD t)(-1|\d+)/.exec(reply)?.[1];
  return seconds && Number(seconds);
}
