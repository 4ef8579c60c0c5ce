// A job that deletes a key, says how that went, and then closes its cache or just ends.
import { createCache } from 'ringway';

const [url, key, ending] = process.argv.slice(2);
const cache = await createCache(url);
cache.on('error', () => {});
console.log(JSON.stringify(await cache.delete(key)));
if (ending === 'closes') console.log(JSON.stringify(await cache.close()));
