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

const { files } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

/** The docs are also read in node_modules, which has only these. */
function isPublished(file) {
  return [...files, 'README.md', 'LICENSE'].some((name) => `${file}/`.startsWith(`${join(root, name)}/`));
}

test.each(pages)('every link in $path leads somewhere in the published package', ({ path, text }) => {
  const links = [...prose(text).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map((match) => match[1]);

  const broken = links.filter((link) => {
    const [target, anchor] = link.split('#');
    const file = target ? join(root, dirname(path), target) : join(root, path);
    return !existsSync(file) || !isPublished(file) || (anchor && !anchorsIn(file).includes(anchor));
  });

  expect(broken).toEqual([]);
});

test('the README lists every page of the docs', () => {
  const unlisted = pages.filter(({ path }) => path.startsWith('docs/') && !pages[0].text.includes(`](${path})`));

  expect(unlisted.map(({ path }) => path)).toEqual([]);
});
