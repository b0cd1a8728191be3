import MiniSearch from "minisearch";
import { estimateTokens } from "../../model/usage.ts";
import { isSourceFile } from "../../workspace/file-kinds.ts";
import { formatFileTag } from "../excerpt.ts";
import type { Document } from "./corpus.ts";

/** Plain Okapi BM25: `d` is the library's BM25+ term. */
const BM25 = { k: 1.5, b: 0.75, d: 0 };
/** Tests and docs share the most terms with an issue, but rarely contain the fix. */
const NON_SOURCE_WEIGHT = 0.5;

/** Returns the documents that share a term with `issue`, in descending order of relevance. */
export function rankDocuments(documents: Document[], issue: string): Document[] {
  const tokenize = createTokenizer();
  const issueTerms = new Set(tokenize(issue));
  const index = new MiniSearch({
    fields: ["path", "text"],
    tokenize,
    // There is one query, so only its terms need indexing. A field's length is counted before this.
    processTerm: (term) => issueTerms.has(term) && term,
  });
  index.addAll(documents.map((document, id) => ({ ...document, id })));
  const results = index.search(issue, { bm25: BM25, tokenize: () => [...issueTerms] });
  const scored = results.map(({ id, score, queryTerms }) => {
    const document = documents[id] as Document;
    // The library multiplies by the number of terms that match, which favours long files.
    return { document, score: (score / queryTerms.length) * (isSourceFile(document.path) ? 1 : NON_SOURCE_WEIGHT) };
  });
  return scored.sort((a, b) => b.score - a.score).map(({ document }) => document);
}

/** Emits each identifier and its parts: `parseURL_list` also yields `parse`, `url` and `list`. */
function createTokenizer(): (text: string) => string[] {
  // Memoized, because a few identifiers account for most occurrences.
  const cache = new Map<string, string[]>();
  const splitIdentifier = (name: string) => {
    const parts = name.split(/_+|(?<=\p{Ll})(?=\p{Lu})/u).filter((part) => part.length > 1 && part !== name);
    const terms = [name, ...parts].map((term) => term.toLowerCase());
    cache.set(name, terms);
    return terms;
  };
  return (text) => {
    const terms: string[] = [];
    for (const name of text.match(/[\p{L}_][\p{L}\p{N}_]{1,100}/gu) ?? [])
      terms.push(...(cache.get(name) ?? splitIdentifier(name)));
    return terms;
  };
}

/** Selects `items` in order, skipping any that would bring the total above `maxTokens`. */
export function selectWithinBudget<Item>(items: Item[], maxTokens: number, formatItem: (item: Item) => string): Item[] {
  let remainingTokens = maxTokens;
  return items.filter((item) => {
    const tokenCount = estimateTokens(formatItem(item).length + 1);
    if (tokenCount > remainingTokens) return false;
    remainingTokens -= tokenCount;
    return true;
  });
}

export const formatDocument = ({ path, text }: Document): string => formatFileTag(path, text);

export function retrieveDocuments(documents: Document[], issue: string, maxTokens: number): Document[] {
  return selectWithinBudget(rankDocuments(documents, issue), maxTokens, formatDocument);
}
