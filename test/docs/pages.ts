import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const root = join(import.meta.dirname, '../..');

const paths = ['README.md', 'examples/README.md'].concat(
  readdirSync(join(root, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
);

export const pages = paths.map((path) => ({ path, text: readFileSync(join(root, path), 'utf8') }));

export function codeBlocks(text, language) {
  return [...text.matchAll(/^```(\w*)\n(.*?)^```$/gms)]
    .filter((block) => block[1] === language)
    .map((block) => block[2]);
}

export function prose(text) {
  return text.replace(/^```.*?^```$/gms, '');
}
