import { execFileSync } from 'node:child_process';
import dns from 'node:dns';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import {
  failureOf,
  KINDS,
  memjs,
  meta,
  openStore,
  put,
  read,
  redis,
  relayTo,
  startMock,
  startNode,
  temporaryDirectory,
  until,
} from './rig.ts';

afterEach(() => vi.restoreAllMocks());

function resolveNamesTo(addresses) {
  vi.spyOn(dns, 'lookup').mockImplementation((_name, _options, answer) => {
    const error = addresses.length === 0 ? Object.assign(new Error('no such name'), { code: 'ENOTFOUND' }) : null;
    process.nextTick(
      answer,
      error,
      addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 })),
    );
  });
}

describe.each(KINDS)('$name', (kind) => {
  test('reaches a node by a socket path and by an IPv6 address', async () => {
    const relay = relayTo(await startNode(kind));
    const byPath = await startMock(relay, { path: join(temporaryDirectory(), 'cache.sock') });
    const byIpv6 = await startMock(relay, { host: '::1', port: 0 });
    await put(openStore(kind, byPath), 'k', 'v');
    expect(await read(openStore(kind, byIpv6), 'k')).toBe('v');
  });

  test('follows a name that moves, to an address that is IPv6 only', async () => {
    const [before, after] = await Promise.all([startNode(kind), startNode(kind)]);
    await startMock(relayTo(after), { host: '::1', port: before.port });
    await put(openStore(kind, after), 'k', 'moved');
    const store = openStore(kind, { host: 'cache.test', port: before.port });
    resolveNamesTo([]);
    expect(await failureOf(store.get('k'))).toMatchObject({ code: 'UNREACHABLE', sent: false });
    resolveNamesTo([before.host]);
    expect(await read(store, 'k')).toBeUndefined();
    await before.kill();
    resolveNamesTo(['::1']);
    expect(await until(() => read(store, 'k').catch(() => false))).toBe('moved');
  });

  test('tries both families of a name', async () => {
    const node = await startNode(kind);
    resolveNamesTo(['::1', node.host]);
    expect(await put(openStore(kind, { host: 'cache.test', port: node.port }), 'k', 'v')).toBeDefined();
  });

  test('names the cause when the server is of the other backend', async () => {
    const store = openStore(kind, await startNode(kind === redis ? meta : redis));
    const error = await failureOf(put(store, 'k', 'v'));
    expect(error).toMatchObject({ code: 'MISCONFIGURED', sent: false });
    expect(error.message).toContain(kind === redis ? 'memcached://' : 'redis://');
  });
});

async function startTlsNode(kind) {
  const directory = temporaryDirectory();
  const [key, cert] = [join(directory, 'key.pem'), join(directory, 'cert.pem')];
  const subject = ['-subj', '/CN=cache.test', '-addext', 'subjectAltName=DNS:cache.test,IP:127.0.0.1'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
    stdio: 'ignore',
  });
  const ca = readFileSync(cert);
  if (kind !== redis) {
    return { ca, node: await startNode(kind, ['-Z', '-o', `ssl_chain_cert=${cert},ssl_key=${key}`], 'processes') };
  }
  // Redis serves TLS on a second port, which is borrowed from a node that is not running.
  const node = await startNode(kind, [], 'processes');
  await node.kill();
  const files = ['--tls-cert-file', cert, '--tls-key-file', key];
  await startNode(kind, ['--tls-port', node.port, '--tls-auth-clients', 'no', ...files], 'processes');
  return { ca, node };
}

describe.each([meta, redis])('$name over TLS', (kind) => {
  const address = { tls: true };

  test('carries small and large values to a server that it trusts', async () => {
    const { ca, node } = await startTlsNode(kind);
    resolveNamesTo([node.host]);
    const large = 'abcdefg'.repeat(100_000);
    await put(openStore(kind, node, { address, tls: { ca } }), 'large', large);
    const byName = openStore(kind, { host: 'cache.test', port: node.port }, { address, tls: { ca } });
    await put(byName, 'small', 'v');
    expect(await Promise.all([read(byName, 'large'), read(byName, 'small')])).toEqual([large, 'v']);
  });

  test('refuses a certificate that it does not trust, or that names another host', async () => {
    const { ca, node } = await startTlsNode(kind);
    resolveNamesTo([node.host]);
    const stranger = openStore(kind, { host: 'other.test', port: node.port }, { address, tls: { ca } });
    for (const store of [openStore(kind, node, { address }), stranger]) {
      expect(await failureOf(store.get('k'))).toMatchObject({
        code: 'MISCONFIGURED',
        sent: false,
        message: expect.stringContaining('certificates'),
      });
    }
  });

  test('gives the remedy when only the server uses TLS', async () => {
    const { node } = await startTlsNode(kind);
    for (const plain of kind === redis ? [redis] : [meta, memjs]) {
      const error = await failureOf(openStore(plain, node).get('k'));
      expect(error).toMatchObject({ code: 'MISCONFIGURED', sent: false });
      expect(error.message).toContain(`${kind.backend}s://`);
    }
  });

  test('gives the remedy when only the client uses TLS', async () => {
    const error = await failureOf(openStore(kind, await startNode(kind), { address, connectTimeoutMs: 1000 }).get('k'));
    expect(error).toMatchObject({ sent: false, message: expect.stringContaining('does not use TLS') });
  });

  test('rejects, and does not throw, when the TLS options are unusable', async () => {
    const store = openStore(kind, await startMock(() => {}), { address, tls: { key: 'not a key' } });
    expect(await failureOf(store.get('k'))).toMatchObject({ code: 'MISCONFIGURED', sent: false });
  });
});
