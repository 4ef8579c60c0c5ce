export {
  type EvictionPolicy,
  LocalCache,
  type LocalCacheOptions,
  type LocalSetOptions,
  POLICIES,
  type PolicyFactory,
  type PolicyName,
  type PolicyOption,
} from '@ringway/local';
