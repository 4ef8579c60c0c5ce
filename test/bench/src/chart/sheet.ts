import { type Attributes, element, textElement } from '@ringway/cli';

export const WIDTH = 800;
export const FAINT_INK = '#59636e';
export const GRID = '#e4e7eb';

/** A chart's SVG document. It has its own white ground, so it reads the same on a light page and a dark one. */
export function drawSheet(title: string, height: number, parts: readonly string[]): string {
  const root = {
    xmlns: 'http://www.w3.org/2000/svg',
    width: WIDTH,
    height,
    viewBox: `0 0 ${WIDTH} ${height}`,
    role: 'img',
    'font-family': 'Helvetica, Arial, sans-serif',
    'font-size': 13,
    fill: '#1f2328',
  };
  const ground = element('rect', { width: WIDTH, height, rx: 8, fill: '#fff' });
  return `${element('svg', root, [textElement('title', {}, title), ground, ...parts])}\n`;
}

export function text(x: number, y: number, content: string, attributes: Attributes = {}): string {
  return textElement('text', { x, y, ...attributes }, content);
}
