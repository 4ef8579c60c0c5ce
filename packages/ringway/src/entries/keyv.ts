export { KeyvRingway, type KeyvRingwayOptions } from '../../../integrations/src/keyv.ts';
