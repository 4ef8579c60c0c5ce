// The NestJS recipe of docs/memoize.md, as it is printed there, in a process of its own.
import 'reflect-metadata';
import * as nest from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import * as ringway from 'ringway';
import ts from 'typescript';
import { codeBlocks, pages } from '../../../test/docs/pages.ts';

const [url, database] = process.argv.slice(2);
process.env.CACHE_URL = `${url}?timeout=10s&leaseTtl=20s`;
const db = {
  products: async (ids) => (await fetch(`${database}/${ids}`)).json(),
  updateProduct: async () => {},
};

const { text } = pages.find(({ path }) => path === 'docs/memoize.md');
const recipe = codeBlocks(text, 'ts').find((code) => code.includes('@nestjs/common'));
const options = { module: 'commonjs', target: 'es2023', experimentalDecorators: true, emitDecoratorMetadata: true };
const exports = {};
const modules = { '@nestjs/common': nest, ringway };
new Function('exports', 'require', 'db', ts.transpile(recipe, options))(exports, (name) => modules[name], db);

const app = await NestFactory.create(exports.ShopModule, { logger: ['error'] });
app.getHttpAdapter().get('/shut-down', async (_, response) => {
  await app.get(exports.ShopModule).onApplicationShutdown();
  response.send(
    await app
      .get(exports.Products)
      .byId('7')
      .catch(({ code }) => code),
  );
});
await app.listen(0, '127.0.0.1');
process.send(await app.getUrl());
process.on('disconnect', () => process.exit());
