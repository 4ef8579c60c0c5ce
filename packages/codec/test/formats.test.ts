// Golden bytes. Later releases must read them, so never edit one to make a change pass.
import { expect, it } from 'vitest';
import { decode, encode } from './round-trip.ts';

class P {
  x = 1;
}
const classes = { P, U: { class: URL, encode: String, decode: (text) => new URL(text) } };

it.each([
  ["an array's field", Object.assign([1], { n: 2 }), {}, 3, '94 c1 00 9101 81 a16e 02'],
  ['half a surrogate pair', 'a\ud83d', {}, 4, '93 90 c3  93 c1 02 c404 6100 3dd8'],
  ['the same in a name', { '\ud83d': 1 }, {}, 4, '93 90 c3  94 c1 00 d4724090 81 93c102c4023dd8 01'],
  [
    'the same in a pattern',
    new RegExp(String.fromCharCode(0xd83d), 'g'),
    {},
    4,
    '93 90 c3  94 c1 04 93c102c4023dd8 a167',
  ],
  ['-0', -0, {}, 4, '93 90 c3  92 c1 03'],
  ['Infinity under json', [Infinity], { codec: 'json' }, 1, '91 cb7ff0000000000000'],
  ['a value with no instance in it', 7, { classes }, 4, '93 92a150a155 c2  07'],
  ['an instance as its fields', new P(), { classes }, 4, '93 92a150a155 c3  94 c1 05 00 d4724091a178 01'],
  ['an encoded instance', new URL('x:y'), { classes }, 4, '93 92a150a155 c3  94 c1 06 01 a3783a79'],
])('stores %s as the format says', (_, value, options, codec, hex) => {
  const bytes = Buffer.from(hex.replaceAll(' ', ''), 'hex');
  const written = encode(value, options);
  expect([written.codec, Buffer.from(written.bytes).toString('hex')]).toEqual([codec, bytes.toString('hex')]);
  expect(decode({ bytes, codec, compressed: false }, options)).toStrictEqual(value);
});

it('does not guess at a wrapper of a later release', () => {
  expect(() => decode({ bytes: Buffer.from('9390c392c107', 'hex'), codec: 4 })).toThrow('a later release');
});
