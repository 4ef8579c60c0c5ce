// A NestJS application in a process of its own. Its handler asks the parent for the row, and so can be held there.
import 'reflect-metadata';
import { CACHE_MANAGER, CacheInterceptor, CacheModule } from '@nestjs/cache-manager';
import { Controller, Get, Module, UseInterceptors } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { createCache as createCacheManager } from 'cache-manager';
import Keyv from 'keyv';
import { createCache } from 'ringway';
import { KeyvRingway } from 'ringway/keyv';

const [url, database] = process.argv.slice(2);
const cache = await createCache(url, { timeout: '10s', leaseTtl: '20s' });
const query = async () => (await fetch(database)).text();
const byDefault = createCacheManager({ stores: [new Keyv({ store: new KeyvRingway(cache) })] });

class Products {
  intercepted() {
    return query();
  }
  wrapped() {
    return manager.wrap('/wrapped', query);
  }
  default() {
    return byDefault.wrap('/default', query);
  }
  async drop() {
    await manager.mdel(['/intercepted', '/wrapped']);
    await byDefault.del('/default');
  }
  misses() {
    return cache.stats().misses;
  }
}
const decorate = (name, decorator) =>
  decorator(Products.prototype, name, Object.getOwnPropertyDescriptor(Products.prototype, name));
for (const name of ['intercepted', 'wrapped', 'default', 'drop', 'misses']) decorate(name, Get(name));
decorate('intercepted', UseInterceptors(CacheInterceptor));
Controller()(Products);

class App {}
const stores = [new Keyv({ store: new KeyvRingway(cache, { leases: true }) })];
Module({ imports: [CacheModule.register({ stores, ttl: 60_000 })], controllers: [Products] })(App);

const app = await NestFactory.create(App, { logger: ['error'] });
const manager = app.get(CACHE_MANAGER);
await app.listen(0, '127.0.0.1');
process.send(await app.getUrl());
process.on('disconnect', () => process.exit());
