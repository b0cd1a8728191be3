/** Text before a name that declares it. The brackets are Go's receiver and Rust's generics. */
const KEYWORD_PREFIX =
  /(?:^|[\s(])(?:def|class|function\*?|func|fn|fun|sub|struct|enum|union|trait|impl|interface|record|type|module|mod|namespace|const|let|var|val|#\s*define|macro_rules!)(?:<[^>]*>|\s*\([^)]*\))?\s+(?:self\.|mut\s+|[*&]\s*)?$/;
/** Types and modifiers, as before a method of Java or a function of C. */
const TYPE_PREFIX =
  /^\s*(?!(?:return|await|new|throw|else|yield|raise|assert|not|if|elif|while|for|with|case|go|defer|match|when|unless|print|puts|echo)\b)\w[\w\s<>[\],:*&?]*[\s*&:]$/;
const COMMENT = /^\s*(?:\/\/|\/?\*|#(?!\s*define))/;
const FUNCTION_VALUE = /^\s*[:=]\s*(?:async\s+)?(?:function\b|lambda\b|(?:\([^)]*\)|\w+)\s*=>)/;
/** A definition's name is near the start of its line, and this bounds the work on minified code. */
const MAX_SCAN_LENGTH = 300;

/** Returns a language-independent heuristic for whether a line defines a name that contains `term`. */
export function createDefinitionMatcher(term: string): (line: string) => boolean {
  // Extracts `total` from a term such as "def total(".
  const name = /[\p{L}\p{N}_$]+(?=[^\p{L}\p{N}_$]*$)/u.exec(term.slice(0, MAX_SCAN_LENGTH).replace(/\(.*/, ""))?.[0];
  if (!name) return () => false;
  // A lookbehind from the name is much faster than matching every identifier in the line.
  const escapedName = name.replaceAll("$", "\\$");
  const identifierPattern = new RegExp(`${escapedName}(?<=([\\p{L}\\p{N}_$]*)${escapedName})[\\p{L}\\p{N}_$]*`, "gu");
  return (line) => {
    const prefix = line.slice(0, MAX_SCAN_LENGTH);
    identifierPattern.lastIndex = 0;
    for (let match = identifierPattern.exec(prefix); match; match = identifierPattern.exec(prefix)) {
      const start = match.index - (match[1]?.length ?? 0);
      if (isDefinition(prefix.slice(0, start), prefix.slice(identifierPattern.lastIndex))) return !COMMENT.test(prefix);
    }
    return false;
  };
}

function isDefinition(textBefore: string, textAfter: string): boolean {
  if (KEYWORD_PREFIX.test(textBefore))
    return !/^\s*(?:import|from|use)\b/.test(textBefore) && !/^\s*\*|^\s+\w+\s*[;,)=]/.test(textAfter);
  if (FUNCTION_VALUE.test(textAfter)) return true;
  if (textBefore === "" && /^\s*(?::[^=]+)?=(?!=)/.test(textAfter)) return true;
  if (!textAfter.startsWith("(")) return false;
  if (textBefore.trim() === "") return /^\([^()]*\)\s*(?::[^=]+)?\{\s*$/.test(textAfter);
  // `y*total(x)` is a product: a pointer's star has a space on one side.
  if (/^\s*\w+\*$/.test(textBefore)) return false;
  return TYPE_PREFIX.test(textBefore) && !/^\s*[\w:]+:\s*$/.test(textBefore) && !/;\s*$/.test(textAfter);
}
