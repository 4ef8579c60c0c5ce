import { createCache } from 'ringway';
import { createUseCacheHandler } from 'ringway/next';

export default createUseCacheHandler(() => createCache(process.env.CACHE_URL));
