export { type InstrumentOptions, instrument } from '../../../integrations/src/otel/instrument.ts';
