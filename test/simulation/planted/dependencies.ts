import { OLD_PAGE, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'tags-of-each-key': {
    family: 'page-races',
    breaks: 'old row after a confirmed write',
    needs: [theme('taggedBatch')],
    edits: [['core/src/cache/entry/terms.ts', 'terms.tagsOfKey.length === 0', 'true']],
  },
  'keys-before-tags': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('slowRowNode')],
    edits: [
      ['core/src/cache/write/invalidate.ts', '[this.delete(keys), ', '[this.delete(marks), this.delete(keys), '],
      [
        'core/src/cache/write/invalidate.ts',
        'if (marks.length > 0 && !(',
        'if (keys.length + blocks.length === 0 && !(',
      ],
    ],
  },
  'tags-after-a-replay': {
    family: 'page-races',
    breaks: 'old page after a replayed write',
    needs: [theme('renderBeforeReplay')],
    edits: [['core/src/cache/write/invalidate.ts', 'this.#owedMarks.after(keys)', '[]']],
  },
  'loaders-bypass-the-tier': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('rowInTier')],
    edits: [['core/src/cache/read/read.ts', 'local: false,', '']],
  },
  'token-for-a-row': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('writeDuringRender')],
    edits: [['core/src/cache/tags/dependencies.ts', 'this.#add(TokenPrefix.entry + key, entry.nonce);', '']],
  },
  'tokens-of-a-row': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('shakyRow')],
    edits: [['core/src/cache/tags/dependencies.ts', 'of entry.tokens', 'of []']],
  },
  'fresh-no-longer-than-a-row': {
    family: 'page-races',
    breaks: 'page fresher than its row',
    needs: [theme('shortLivedRow')],
    edits: [['core/src/cache/tags/dependencies.ts', 'Math.min(this.bounds.freshUntil, entry.freshUntil)', 'Infinity']],
  },
  'unstored-row-is-unguarded': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('shakyRow')],
    edits: [['core/src/cache/read/answers.ts', 'else read.terms.parent?.forfeit();', '']],
  },
  'missed-row-is-unguarded': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('shakyRow')],
    edits: [['core/src/cache/read/read.ts', 'terms.parent?.missed();', '']],
  },
  'token-for-a-denial': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('shakyRow')],
    edits: [['core/src/cache/read/miss.ts', 'terms.parent?.inherit(filter.blockKeyOf(name), block);', '']],
  },
  'nested-reads-are-tracked': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('steadyPage')],
    edits: [['core/src/cache/read/read.ts', ' || parent !== undefined', '']],
  },
  'tracked-read-needs-a-tracked-entry': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('untrackedLoad')],
    edits: [['core/src/cache/tags/validity.ts', 'tracked && !entry.complete', 'false']],
  },
  'tracked-read-needs-a-tracked-load': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('untrackedRival')],
    edits: [
      ['core/src/cache/read/flights.ts', '(this.read.terms.tracked || !tracked)', 'true'],
      ['core/src/cache/read/answers.ts', ' && suits(entry, read.terms)', ''],
    ],
  },
  'tier-follows-dependencies': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('pageInTier')],
    edits: [['core/src/cache/tier/local-tier.ts', 'entry.tokens.map(', '[].map(']],
  },
  'unforeseen-tags-are-not-stored': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('writeDuringRender')],
    edits: [['core/src/cache/read/draft.ts', 'unforeseen.size === 0 ?', 'true ?']],
  },
  'late-joiners-check-new-tokens': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('writeDuringRender')],
    edits: [['core/src/cache/read/answers.ts', '!result.grew ||', 'true ||']],
  },
  'list-for-the-next-load': {
    family: 'page-races',
    breaks: 'needless load',
    needs: [theme('thirdRead')],
    edits: [['core/src/cache/read/fill.ts', 'storable && added.length > 0 ?', 'false ?']],
  },
} satisfies PlantedFaults;
