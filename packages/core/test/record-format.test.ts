import { inflateRawSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { createRig, watch } from './rig.ts';

// Processes of different versions share the record, so none of this may change.
const KEY = '~rw:fleet:db19cc451fefdcc3';
const TEXT =
  '{"assertedAt":1735689600000,"epoch":1,"floor":0,"generation":1,"id":"","leaseMs":3000,"links":[{"announceForMs":0,"discovered":true,"epoch":0,"gone":[],"ring":"","since":1735689600000,"switchForMs":0,"url":"memory://a,b"},{"announceForMs":0,"discovered":false,"epoch":1,"gone":[],"ring":"replicas=2","since":1735689600001,"switchForMs":300000,"url":"memory://a,c:1:2"}],"phase":"switch","phaseSince":1735689603060,"revision":4,"rings":["","replicas=2"],"struck":[]}';
const STORED = {
  unsigned:
    'UldGTAEAOW5attsWGVqFkMFOw0AMRP9lzis1aSCAJQ5cuHHiWOWwbNx21e1uZG+KUJV/R0kjqBokfLQ1M89zhlVlydy+ZFD5UN3Xj091MY4Bd8ntQaXBNqQkoMJgx5HFZp/idPAtCDAIbJXfFFRNyuDjQUGbM2yMqY+OX5OM58Kg9erSiYVbUJaef3JG9xQZtGkMxMfdxVp9dLxg00+f3f7XtZcAwpGPSb5otbLmA4P5L35rg/L1n4t84S54Z/V5/TdJeUNSzXgLHEclrTE0Bt3eKoNmHebF+413VdSFgfDJ69T13QVpLHUs5YqrMdAsvTuM4MM3',
  signed:
    'UldGTAEBmXrGuUFRBPKh2gjUaaAeTzHbTnlww870PESFtZz9eoecIyD9Ch1m/IWQwU7DQAxE/2XOKzVpIIAlDly4ceJY5bBs3HbV7W5kb4pQlX9HSSOoGiR8tDUzz3OGVWXJ3L5kUPlQ3dePT3UxjgF3ye1BpcE2pCSgwmDHkcVmn+J08C0IMAhsld8UVE3K4ONBQZszbIypj45fk4znwqD16tKJhVtQlp5/ckb3FBm0aQzEx93FWn10vGDTT5/d/te1lwDCkY9Jvmi1suYDg/kvfmuD8vWfi3zhLnhn9Xn9N0l5Q1LNeAscRyWtMTQG3d4qg2Yd5sX7jXdV1IWB8Mnr1PXdBWksdSzliqsx0Cy9O4zgwzc=',
};
const SECRETS = { unsigned: undefined, signed: 'secret' };

it.each([
  ['unsigned', Infinity, '5257464c0100', 14, TEXT],
  ['signed', Infinity, '5257464c0101', 46, TEXT],
  ['unsigned', '30s', '5257464c0100', 14, TEXT.replace('"epoch"', '"ejects":{"afterMs":30000},"epoch"')],
])(
  'writes a record that is %s, under ejectAfter: %s, as its header and its deflated text',
  async (kind, ejectAfter, header, textAt, expected) => {
    const rig = createRig('memory://a,b');
    const cache = await rig.open({ coordinate: 'shop', fleetSecret: SECRETS[kind], ejectAfter });
    watch(cache.setNodes('memory://c:1:2,a?replicas=2'));
    await rig.clock.advance('4s');
    const { key } = rig.requests({ op: 'put' })[0];
    const { bytes } = await rig.node('c').get(key);
    const text = inflateRawSync(bytes.subarray(textAt)).toString();
    expect([key, bytes.toString('hex', 0, 6), text]).toEqual([KEY, header, expected]);
  },
);

it.each(['unsigned', 'signed'])('follows a stored record that is %s', async (kind) => {
  const rig = createRig('memory://a,c:1:2?replicas=2');
  await rig.node('a').put(KEY, Buffer.from(STORED[kind], 'base64'), Infinity, 'always');
  const cache = await rig.open({ coordinate: 'shop', fleetSecret: SECRETS[kind] });
  expect(cache.stats()).toMatchObject({
    phase: 'switch',
    nodes: [{ name: 'a' }, { name: 'c:1' }, { name: 'b' }],
    record: { epoch: 1 },
  });
});

it.each([
  ['other bytes', Buffer.from('hello'), true],
  ['a record that is cut short', Buffer.from(STORED.unsigned, 'base64').subarray(0, 40), true],
  ['a record of a later format', Buffer.from('RWFL\x02 and whatever follows'), false],
])('overwrites what is under the key only if it is no record: %s', async (_, bytes, confirmed) => {
  const rig = createRig();
  await rig.node('a').put(KEY, bytes, Infinity, 'always');
  expect(await (await rig.open({ coordinate: 'shop' })).set('k', 1)).toEqual({ confirmed });
  expect((await rig.node('a').get(KEY)).bytes.equals(bytes)).toBe(!confirmed);
});
