export {
  decodeValue,
  type Encoding,
  encodeValue,
  isSameValue,
  type Payload,
  plainPayload,
} from './codec.ts';
export { ClassMismatch } from './errors.ts';
