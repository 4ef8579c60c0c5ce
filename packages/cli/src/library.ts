// What the command shares with the library beyond its public names, so that both read a URL in the same way.

export { mapInChunks } from '../../core/src/batches.ts';
export { Keyspace } from '../../core/src/cache/keyspace.ts';
export { checkKey } from '../../core/src/keys.ts';
export { nodeId } from '../../core/src/route/layout.ts';
export { createDiscovery } from '../../ringway/src/discovery/index.ts';
export { specOf } from '../../ringway/src/fleet-spec.ts';
export { type OpenFleet, openFleet, storeSettingsOf } from '../../ringway/src/open-fleet.ts';
export { CACHE_READERS } from '../../ringway/src/options/cache-options.ts';
export { type Configuration, readConfiguration } from '../../ringway/src/options/configuration.ts';
export { LAYOUT_READERS } from '../../ringway/src/options/router-options.ts';
export { formatFleetUrl } from '../../ringway/src/url/format-url.ts';
export { parseFleetUrl } from '../../ringway/src/url/parse-url.ts';
export { knownSchemes } from '../../ringway/src/url/schemes.ts';
