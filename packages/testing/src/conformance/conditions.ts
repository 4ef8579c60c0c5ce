import assert from 'node:assert/strict';
import type { Version } from '@ringway/contract';
import { type Checks, LONG_TTL_MS, type Trial } from './trial.ts';

/**
 * After `change`, the versions that put and get gave must be worth nothing, and the key must hold `left`.
 * No change restores the first bytes: where a version is the stored bytes, as on Redis, that makes it valid again.
 */
async function assertOutdates(t: Trial, change: () => Promise<unknown>, left: string | undefined): Promise<void> {
  const versions: Version[] = [await t.write(t.key, '1'), await t.versionOf(t.key)];
  await change();
  for (const version of versions) {
    assert.equal(await t.put(t.key, 'late', version), undefined, 'a put against an old version must be a conflict');
    assert.equal(await t.store.delete(t.key, version), false, 'a delete against an old version must remove nothing');
    assert.equal(await t.read(t.key), left);
  }
}

export const conditions: Checks = {
  async "puts 'absent' only where there is no item"(t) {
    await t.write(t.key, 'first', 'absent');
    assert.equal(await t.put(t.key, 'second', 'absent'), undefined);
    assert.equal(await t.read(t.key), 'first');
    await t.store.delete(t.key, 'always');
    await t.write(t.key, 'third', 'absent');
    assert.equal(await t.read(t.key), 'third');
  },

  async 'puts against the version that any put or get gave'(t) {
    const added = await t.write(t.key, 'a', 'absent');
    const swapped = await t.write(t.key, 'b', added);
    await t.write(t.key, 'c', swapped);
    await t.write(t.key, 'e', await t.write(t.key, 'd'));
    await t.write(t.key, 'f', await t.versionOf(t.key));
    assert.equal(await t.read(t.key), 'f');
  },

  async 'deletes against the version that put or get gave'(t) {
    assert.equal(await t.store.delete(t.key, await t.write(t.key, 'a')), true);
    assert.equal(await t.read(t.key), undefined);
    await t.write(t.key, 'b');
    assert.equal(await t.store.delete(t.key, await t.versionOf(t.key)), true);
    assert.equal(await t.read(t.key), undefined);
  },

  async 'keeps a version valid through reads, conflicts and writes to other keys'(t) {
    const version = await t.write(t.key, 'value');
    await t.read(t.key);
    await t.put(t.key, 'loser', 'absent');
    await t.write(`${t.key}:other`, 'other');
    await t.write(t.key, 'next', version);
  },

  'refuses a version after a delete': (t) => assertOutdates(t, () => t.store.delete(t.key, 'always'), undefined),

  'refuses a version after a rewrite': (t) => assertOutdates(t, () => t.write(t.key, '2'), '2'),

  'refuses a version after a put against it': (t) =>
    assertOutdates(t, async () => t.write(t.key, '2', await t.versionOf(t.key)), '2'),

  'refuses a version after an increment': (t) => assertOutdates(t, () => t.store.increment(t.key, 1, LONG_TTL_MS), '2'),

  'refuses a version after a delete and a new item': (t) =>
    assertOutdates(t, () => t.store.delete(t.key, 'always').then(() => t.write(t.key, '2', 'absent')), '2'),

  async 'refuses the version of an empty value after a delete'(t) {
    const version = await t.write(t.key, '');
    await t.store.delete(t.key, 'always');
    assert.equal(await t.put(t.key, 'late', version), undefined);
  },

  async 'tells apart the versions of long values that differ in one byte'(t) {
    const padding = 'x'.repeat(5000);
    const version = await t.write(t.key, `${padding}1${padding}`);
    await t.write(t.key, `${padding}2${padding}`);
    assert.equal(await t.put(t.key, 'late', version), undefined);
  },
};
