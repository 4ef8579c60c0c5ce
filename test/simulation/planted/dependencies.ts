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
      ['core/src/cache/write/invalidate.ts', 'for (const keys of later) await this.#deleteInOrder(keys, call);', ''],
      [
        'core/src/cache/write/invalidate.ts',
        '[this.#deleteInOrder(first, call), ',
        '[...later.map((keys) => this.#deleteInOrder(keys, call)), this.#deleteInOrder(first, call), ',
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
    edits: [['core/src/cache/tags/dependencies.ts', 'this.#add(TokenPrefix.entry + key, entry.nonce, source);', '']],
  },
  'tokens-of-a-row': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('shakyRow')],
    edits: [['core/src/cache/tags/dependencies.ts', 'this.#addTokensOf(source);', '']],
  },
  'fresh-no-longer-than-a-row': {
    family: 'page-races',
    breaks: 'page fresher than its row',
    needs: [theme('shortLivedRow')],
    edits: [['core/src/cache/tags/dependencies.ts', 'Math.min(bounds.freshUntil, freshUntil)', 'Infinity']],
  },
  'miss-keeps-a-rows-lifetime': {
    family: 'page-races',
    breaks: 'page fresher than its row',
    needs: [theme('rowExpiresInRender')],
    edits: [['core/src/cache/tags/dependencies.ts', "(via === 'read') !== (known.via === 'read')", 'false']],
  },
  'unstored-row-is-unguarded': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('shakyRow')],
    edits: [['core/src/cache/read/answers.ts', 'else if (read.terms.parent) passOn(draft, read.terms.parent);', '']],
  },
  'token-for-a-miss': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('missedRow')],
    edits: [['core/src/cache/read/read.ts', 'parent.missed(key, held, since);', '']],
  },
  'token-for-a-denial': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('shakyRow')],
    edits: [['core/src/cache/read/miss.ts', 'terms.parent?.inherit(filter.blockKeyOf(name), block, since);', '']],
  },
  'nested-reads-are-strict': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('untrackedLoad')],
    edits: [['core/src/cache/read/read.ts', ' ?? parent?.terms.trackReads', '']],
  },
  'tracked-read-needs-a-tracked-entry': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('untrackedLoad')],
    edits: [['core/src/cache/tags/validity.ts', 'trackReads && !entry.complete', 'false']],
  },
  'tracked-read-needs-a-tracked-load': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('untrackedRival')],
    edits: [
      ['core/src/cache/read/flights.ts', '(this.read.terms.trackReads || !trackReads)', 'true'],
      ['core/src/cache/read/answers.ts', ' && suits(entry, read.terms)', ''],
    ],
  },
  'tier-follows-dependencies': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('pageInTier')],
    edits: [['core/src/cache/tier/local-tier.ts', 'entry.marks().map(', '[].map(']],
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
  'tracking-by-default': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('raceByDefault')],
    edits: [['core/src/cache/entry/terms.ts', 'staleForMs + staleIfErrorMs === 0', 'false']],
  },
  'a-race-is-not-left-out': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('raceByDefault')],
    edits: [['core/src/cache/read/answers.ts', 'hopeless || (guarded && !storable)', 'true']],
  },
  'unanswered-miss-is-not-left-out': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('raceByDefault')],
    edits: [['core/src/cache/read/read.ts', '    parent?.forfeit();\n', '']],
  },
  'tags-of-a-miss': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('missedRow')],
    edits: [['core/src/cache/read/read.ts', 'parent.adopt(tokens, since);', '']],
  },
  'placeholder-for-a-miss': {
    family: 'page-races',
    breaks: 'needless load',
    needs: [theme('missedRow')],
    edits: [
      ['core/src/cache/lease/entries.ts', 'if (held && !this.clearing.eludes(key, held)) return held;', 'return held;'],
    ],
  },
  'leaving-out-an-unstored-value': {
    family: 'page-races',
    breaks: 'needless load',
    needs: [theme('unstoredList')],
    edits: [['core/src/cache/read/answers.ts', 'hopeless || (guarded && !storable)', 'false']],
  },
  'tokens-of-an-unstored-value': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('unstoredList')],
    edits: [['core/src/cache/tags/dependencies.ts', 'this.adopt(entry.tokens, since);', '']],
  },
  'tokens-after-an-inner-write': {
    family: 'page-races',
    breaks: OLD_PAGE,
    needs: [theme('reloadedRows')],
    edits: [['core/src/cache/read/answers.ts', 'read.since = draft.since;', '']],
  },
} satisfies PlantedFaults;
