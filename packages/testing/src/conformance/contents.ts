import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { type Checks, LONG_TTL_MS, type Trial } from './trial.ts';

/** Endings that a careless store would refuse, cut short, confuse with one another or run as commands. */
const ODD_KEY_ENDINGS = [
  '',
  ' ',
  ' a b',
  '_a_b',
  '%20a%20b',
  '\t',
  '\n',
  '\r\n',
  '\0',
  '\x7f',
  'a',
  'A',
  '商品:一',
  '商品:二',
  '\u00e9',
  'e\u0301',
  '🔑',
  '*?[]{}"\'\\',
  `${'x'.repeat(300)}1`,
  `${'x'.repeat(300)}2`,
  `${'键'.repeat(100)}1`,
  `${'键'.repeat(100)}2`,
];

async function assertRoundTrip({ store, key }: Trial, bytes: Buffer): Promise<void> {
  assert.ok(await store.put(key, bytes, LONG_TTL_MS, 'always'), 'an unconditional put must give a version');
  const item = await store.get(key);
  assert.ok(item && Buffer.isBuffer(item.bytes), `get must give a Buffer for a value of ${bytes.length} bytes`);
  assert.ok(item.bytes.equals(bytes), `a value of ${bytes.length} bytes came back changed`);
}

/** Commands that would delete `key`, in memcached's protocols and in Redis's. */
function commandsDeleting(key: string): string[] {
  return [`\r\ndelete ${key}\r\n`, `\r\nmd ${key}\r\n`, `\r\n*2\r\n$3\r\nDEL\r\n$${key.length}\r\n${key}\r\n`];
}

export const contents: Checks = {
  async 'gives undefined for a missing key'({ store, key }) {
    assert.equal(await store.get(key), undefined);
  },

  async 'gives back the latest value'(t) {
    await t.write(t.key, 'first');
    assert.equal(await t.read(t.key), 'first');
    await t.write(t.key, 'second');
    assert.equal(await t.read(t.key), 'second');
  },

  async 'says whether a delete removed an item'(t) {
    await t.write(t.key, 'value');
    assert.equal(await t.store.delete(t.key, 'always'), true);
    assert.equal(await t.read(t.key), undefined);
    assert.equal(await t.store.delete(t.key, 'always'), false);
  },

  async 'tells an empty value from a missing one'(t) {
    await assertRoundTrip(t, Buffer.alloc(0));
    assert.equal(await t.put(t.key, 'other', 'absent'), undefined);
    await t.write(t.key, 'next', await t.versionOf(t.key));
  },

  async 'keeps every byte value'(t) {
    await assertRoundTrip(t, Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)));
    await assertRoundTrip(t, Buffer.from(' \r\nEND\r\nEN\r\n$-1\r\n '));
  },

  async 'stores only the part of a buffer that it was given'(t) {
    await assertRoundTrip(t, Buffer.from('before|value|after').subarray(7, 12));
  },

  async 'keeps a value of 500 KB, and its version'(t) {
    await assertRoundTrip(t, randomBytes(500_000));
    await t.write(t.key, 'small', await t.versionOf(t.key));
  },

  async 'does not share bytes with the caller of put'(t) {
    const bytes = Buffer.from('value');
    const version = await t.store.put(t.key, bytes, LONG_TTL_MS, 'always');
    assert.ok(version);
    bytes.fill(0);
    assert.equal(await t.read(t.key), 'value');
    await t.write(t.key, 'next', version);
  },

  async 'does not share bytes with the callers of get'(t) {
    await t.write(t.key, 'value');
    const [changed, kept] = await Promise.all([t.store.get(t.key), t.store.get(t.key)]);
    assert.ok(changed && kept);
    changed.bytes.fill(0);
    assert.equal(await t.read(t.key), 'value');
    await t.write(t.key, 'other', changed.version);
    assert.equal(await t.read(t.key), 'other');
    assert.equal(kept.bytes.toString(), 'value');
  },

  async 'keeps odd keys apart, in every call'(t) {
    const keys = ODD_KEY_ENDINGS.map((ending) => t.key + ending);
    for (const [index, key] of keys.entries()) await t.write(key, `${index}`, 'absent');
    for (const [index, key] of keys.entries()) {
      const about = `the key ${JSON.stringify(key)} must work like any other`;
      assert.equal(await t.read(key), `${index}`, about);
      assert.equal(await t.store.touch(key, LONG_TTL_MS), true, about);
      assert.equal(await t.store.increment(key, 100, LONG_TTL_MS), index + 100, about);
      assert.equal(await t.store.delete(key, 'always'), true, about);
    }
  },

  async 'takes keys of every length around 250 bytes'(t) {
    const keys = [186, 187, 249, 250, 251].map((length) => t.key.padEnd(length, 'x'));
    for (const key of keys) await t.write(key, `${key.length}`, 'absent');
    for (const key of keys) assert.equal(await t.read(key), `${key.length}`);
  },

  async 'never runs a key or a value as a command'(t) {
    await t.write(t.key, 'bystander');
    for (const command of commandsDeleting(t.key)) {
      for (const key of [`x${command}`, t.key.padEnd(300, 'x')]) {
        await t.write(key, command);
        assert.equal(await t.read(key), command);
      }
    }
    assert.equal(await t.read(t.key), 'bystander');
  },
};
