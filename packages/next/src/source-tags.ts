import type { Source } from './table.ts';

const SOURCE_TAG = /^_RW_(\d+):(\d+):(\d+)$/;

/**
 * Next.js copies a cached function's tags to every cached function and page that uses its result. A *source tag*
 * travels so, and tells them how old the result is. Without it, a page would pass for newer than its data:
 *
 *     function:  read the old row                                                    end
 *     writer:                     commit, revalidate
 *     page:                                          read the table, join the function    store the old row as new
 */
export function addSourceTags(tags: string[], sources: readonly Source[]): void {
  for (const [tag, [id, count]] of sources) tags.push(`_RW_${tag}:${id}:${count}`);
}

export function splitSourceTags(allTags: readonly string[]): { tags: string[]; sources: Source[] } {
  const tags: string[] = [];
  const sources: Source[] = [];
  for (const text of allTags) {
    const [, tag, id, count] = SOURCE_TAG.exec(text) ?? [];
    if (tag === undefined) tags.push(text);
    else sources.push([Number(tag), [Number(id), Number(count)]]);
  }
  return { tags, sources };
}
