export type Attributes = Readonly<Record<string, string | number>>;

/** An element whose children are markup already. */
export function element(name: string, attributes: Attributes, children: readonly string[] = []): string {
  return children.length === 0
    ? `<${tag(name, attributes)}/>`
    : [`<${tag(name, attributes)}>`, ...children, `</${name}>`].join('\n');
}

/** An element that holds text, which stays text whatever is in it. */
export function textElement(name: string, attributes: Attributes, text: string): string {
  return `<${tag(name, attributes)}>${escapeText(text)}</${name}>`;
}

/** A coordinate, to a tenth of a pixel. */
export function pixels(value: number): string {
  return String(Math.round(value * 10) / 10);
}

function tag(name: string, attributes: Attributes): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => `${key}="${typeof value === 'number' ? pixels(value) : escapeText(value)}"`,
  );
  return [name, ...pairs].join(' ');
}

/** XML has no way to write most control characters, so they become U+FFFD. */
function escapeText(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, '\uFFFD')
    .replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}
