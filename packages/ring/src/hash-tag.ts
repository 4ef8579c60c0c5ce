/** The text between the first opener and the next closer, or the whole key if there is none. */
export function taggedPart(key: string, hashTag: string): string {
  const start = key.indexOf(hashTag.charAt(0)) + 1;
  if (start === 0) return key;
  const end = key.indexOf(hashTag.charAt(1), start);
  return end > start ? key.slice(start, end) : key;
}
