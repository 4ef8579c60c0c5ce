import { decodeValue, encodeValue } from '@ringway/codec';
import { addClasses, CALL_READERS } from '@ringway/options';

function encodingOf({ classes = false, ...rest } = {}) {
  const list = addClasses(undefined, CALL_READERS.classes(classes, 'classes'));
  return { codec: 'msgpack', compressAbove: Infinity, classes: list, ...rest };
}

export const encode = (value, options) => encodeValue(value, encodingOf(options));

export const decode = (payload, options) =>
  decodeValue({ ...payload, bytes: Buffer.from(payload.bytes), payloadStart: 0 }, encodingOf(options));

export const roundTrip = (value, options) => decode(encode(value, options), options);
