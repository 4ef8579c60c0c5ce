import { createCache } from 'ringway';
import { createCacheHandler } from 'ringway/next';

export default createCacheHandler(() => createCache(process.env.CACHE_URL));
