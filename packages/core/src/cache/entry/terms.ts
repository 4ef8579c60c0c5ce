import { RingwayError } from '@ringway/contract';
import {
  addClasses,
  CALL_READERS,
  type CallOptions,
  type ClassList,
  type Codec,
  type CodecName,
  checkTags,
  DEFAULTS,
  MAX_TAGS,
  type Read,
  readOptions,
  type Schema,
  type TagsOfKey,
} from '@ringway/options';

/** `CallOptions` with everything filled in. */
export interface Terms {
  readonly ttlMs: number;
  readonly jitter: number;
  readonly absentTtlMs: number;
  readonly refreshAhead: number | 'auto' | false;
  readonly staleForMs: number;
  readonly staleIfErrorMs: number;
  readonly softTimeoutMs: number;
  readonly retryAfterMs: number;
  readonly loadTimeoutMs: number;
  readonly leaseTtlMs: number;
  /** What precedes a tag in the name of its mark. */
  readonly tagPrefix: string;
  /** The marks that the call names: one for each tag and each clearable namespace above it. */
  readonly marks: readonly string[];
  /** Those that are not from the call's own list. `update` and `touch` ask no more of the entry that they find. */
  readonly standingMarks: readonly string[];
  /** The `version` of the fleet's namespaces that those marks follow from. */
  readonly namespacesVersion: number;
  /** The functions that give a key more tags, until `termsForKey` has applied them. */
  readonly tagsOfKey: readonly TagsOfKey[];
  /** If true, only a complete entry will do. `undefined` leaves it to `isTracked`. */
  readonly trackReads: boolean | undefined;
  readonly schema: Schema | undefined;
  readonly classes: ClassList;
  readonly codec: CodecName | Codec;
  readonly compressAbove: number;
  /** `Infinity` if values are stored whole. */
  readonly chunkBytes: number;
  readonly local: boolean;
  readonly strict: boolean;
  /** The share of hits that is audited. */
  readonly audit: number;
  readonly auditGraceMs: number;
  readonly signal: AbortSignal | undefined;
}

export const DEFAULT_TERMS: Terms = {
  ttlMs: DEFAULTS.ttl,
  jitter: DEFAULTS.jitter,
  absentTtlMs: DEFAULTS.absentTtl,
  refreshAhead: false,
  staleForMs: 0,
  staleIfErrorMs: 0,
  softTimeoutMs: Infinity,
  retryAfterMs: DEFAULTS.retryAfter,
  loadTimeoutMs: DEFAULTS.loadTimeout,
  leaseTtlMs: DEFAULTS.leaseTtl,
  marks: [],
  standingMarks: [],
  namespacesVersion: 0,
  tagPrefix: 't:',
  tagsOfKey: [],
  trackReads: undefined,
  schema: undefined,
  classes: addClasses(),
  codec: DEFAULTS.codec,
  compressAbove: DEFAULTS.compressAbove,
  chunkBytes: Infinity,
  local: true,
  strict: false,
  audit: 0,
  auditGraceMs: DEFAULTS.auditGrace,
  signal: undefined,
};

/** Whether the value depends on what its loader reads. One that does expires with those, and could not be served stale. */
export function isTracked({ trackReads, staleForMs, staleIfErrorMs }: Terms): boolean {
  return trackReads ?? staleForMs + staleIfErrorMs === 0;
}

export function checkTagCount(count: number): void {
  if (count > MAX_TAGS)
    throw new RingwayError('INVALID_OPTION', `An entry may have at most ${MAX_TAGS} tags; got ${count}`);
}

export function refineTerms(base: Terms, options: Read<typeof CALL_READERS>): Terms {
  const { tags } = options;
  const marks = Array.isArray(tags) ? withTags(base.marks, base.tagPrefix, tags) : base.marks;
  checkTagCount(marks.length);
  return {
    ttlMs: options.ttl ?? base.ttlMs,
    jitter: options.jitter ?? base.jitter,
    absentTtlMs: options.absentTtl ?? base.absentTtlMs,
    refreshAhead: options.refreshAhead ?? base.refreshAhead,
    staleForMs: options.staleFor ?? base.staleForMs,
    staleIfErrorMs: options.staleIfError ?? base.staleIfErrorMs,
    softTimeoutMs: options.softTimeout ?? base.softTimeoutMs,
    retryAfterMs: options.retryAfter ?? base.retryAfterMs,
    loadTimeoutMs: options.loadTimeout ?? base.loadTimeoutMs,
    leaseTtlMs: options.leaseTtl ?? base.leaseTtlMs,
    marks,
    standingMarks: base.standingMarks,
    namespacesVersion: base.namespacesVersion,
    tagPrefix: base.tagPrefix,
    tagsOfKey: typeof tags === 'function' ? [...base.tagsOfKey, tags] : base.tagsOfKey,
    trackReads: options.trackReads ?? base.trackReads,
    schema: (options.schema ?? base.schema) || undefined,
    classes: addClasses(base.classes, options.classes),
    codec: options.codec ?? base.codec,
    compressAbove: options.compressAbove ?? base.compressAbove,
    chunkBytes: options.chunkBytes ?? base.chunkBytes,
    local: options.local ?? base.local,
    strict: options.strict ?? base.strict,
    audit: options.audit ?? base.audit,
    auditGraceMs: options.auditGrace ?? base.auditGraceMs,
    signal: options.signal ?? base.signal,
  };
}

export function termsForCall(base: Terms, options: CallOptions | undefined): Terms {
  return options === undefined ? base : refineTerms(base, readOptions(CALL_READERS, options, 'a call'));
}

/** The terms with the key's own tags among their marks. */
export function termsForKey(terms: Terms, name: string): Terms {
  if (terms.tagsOfKey.length === 0) return terms;
  const { tagPrefix } = terms;
  const tags = terms.tagsOfKey.flatMap((tagsOf) => checkTags(tagsOf(name)));
  const marks = withTags(terms.marks, tagPrefix, tags);
  checkTagCount(marks.length);
  return { ...terms, marks, standingMarks: withTags(terms.standingMarks, tagPrefix, tags), tagsOfKey: [] };
}

/** The terms with the marks of the clearable namespaces that are known now. */
export function withClearMarks<T extends Terms>(terms: T, marks: readonly string[], namespacesVersion: number): T {
  const standingMarks = withTags(terms.standingMarks, '', marks);
  return { ...terms, marks: withTags(terms.marks, '', marks), standingMarks, namespacesVersion };
}

function withTags(marks: readonly string[], tagPrefix: string, tags: readonly string[]): string[] {
  const added = tags.map((tag) => tagPrefix + tag);
  return marks.length === 0 && added.length === 1 ? added : [...new Set([...marks, ...added])];
}
