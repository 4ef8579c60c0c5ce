import { expect, test } from 'vitest';
import { wireKey } from '../src/key.ts';

test.each(['user:1', '!~', '中文', '😀', '\u0080\u00a0', 'k'.repeat(250), 'é'.repeat(125), '中'.repeat(83)])(
  'a key that both protocols can carry is unchanged (%#)',
  (key) => expect(wireKey(key)).toBe(key),
);

// The digests are those that sha256sum prints. Changing one would strand every entry stored under it.
test.each([
  ['a b', 'c8687a08aa5d6ed2044328fa6a697ab8e96dc34291e8c2034ae8c38e6fcc6d65'],
  ['a\r\nb', '18745f36a05e29072709042d6062ce54f1b08ff36c27ba80c39f81fb010c8ce2'],
  ['a\tb', '894891f8b78a9945b0aa07e70d5f71f10b1f1990af127de561cc0ac36024c188'],
  ['\0', '6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d'],
  ['\x7f', '620bfdaa346b088fb49998d92f19a7eaf6bfc2fb0aee015753966da1028cb731'],
  ['k'.repeat(251), '3b8059c637939a483bdc7beef09f11b566581be6d14e25083b3041b77717de02'],
  ['中'.repeat(84), '2745e6803ee0521f6c12f39ee825274009458e62f5c432e38e059d4ec74c45c3'],
])('any other key is stored under its SHA-256 (%#)', (key, digest) => {
  expect(wireKey(key)).toBe(`~rw:h:${digest}`);
});
