import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { pages, prose, root } from './pages.ts';

function anchorsIn(file) {
  return [...prose(readFileSync(file, 'utf8')).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each(pages)('every link in $path leads somewhere', ({ path, text }) => {
  const links = [...prose(text).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map((match) => match[1]);

  const broken = links.filter((link) => {
    const [target, anchor] = link.split('#');
    const file = target ? join(root, dirname(path), target) : join(root, path);
    return !existsSync(file) || (anchor && !anchorsIn(file).includes(anchor));
  });

  expect(broken).toEqual([]);
});

test('the README lists every page of the docs', () => {
  const unlisted = pages.filter(({ path }) => path.startsWith('docs/') && !pages[0].text.includes(`](${path})`));

  expect(unlisted.map(({ path }) => path)).toEqual([]);
});
