export {
  decodeValue,
  type Encoding,
  encodeValue,
  isSameValue,
  type Payload,
  plainPayload,
  type Stored,
} from './codec.ts';
export { ClassMismatch } from './errors.ts';
