export { decodeValue, type Encoding, encodeValue, type Payload, plainPayload, type Stored } from './codec.ts';
export { ClassMismatch } from './errors.ts';
