export { SessionStore, type SessionStoreOptions } from '../../../integrations/src/session.ts';
