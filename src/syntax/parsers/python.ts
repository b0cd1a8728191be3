/** One logical line of Python: a statement or a block's header, with its continuation lines. */
interface Statement {
  line: number;
  endLine: number;
  /** Offset of its first character after the indentation. */
  start: number;
  indent: number;
}

interface PythonLayout {
  statements: Statement[];
  /** The lines that begin inside a string literal. */
  stringLines: Set<number>;
}

/** Text that does not affect the layout. Includes flat parentheses, to reduce the iterations of the scan. */
const SKIPPABLE = /(?:[^"'#()[\]{}\\\n]+|\([^"'#()[\]{}\\\n]*\)|#[^\n]*)*/y;
/** An unclosed string ends with its line, or with the text if it is triple-quoted. */
const STRING = /("""|''')(?:[^"'\\]+|\\.?|(?!\1)["'])*\1?|"(?:[^"\\\n]+|\\.?)*"?|'(?:[^'\\\n]+|\\.?)*'?/sy;
const INDENT = /[ \t\f]*/y;
/** These keywords cannot occur inside brackets, so they terminate a statement with an unclosed bracket. */
const DECLARATION = /(?:def|class) /y;

/** Finds statements and strings without parsing, so it needs no wasm and works on broken files and Python 2. */
export function scanPython(text: string): PythonLayout {
  const statements: Statement[] = [];
  const stringLines = new Set<number>();
  let [line, bracketDepth] = [1, 0];
  let current: Statement | undefined;

  function skipPattern(pattern: RegExp, from: number): number {
    pattern.lastIndex = from;
    return pattern.test(text) ? pattern.lastIndex : from;
  }

  function beginLine(offset: number): void {
    const start = skipPattern(INDENT, offset);
    if (bracketDepth > 0 && skipPattern(DECLARATION, start) === start) return;
    bracketDepth = 0;
    current = "#\n".includes(text.charAt(start)) ? undefined : { line, endLine: line, start, indent: start - offset };
    if (current) statements.push(current);
  }

  beginLine(0);
  for (let position = skipPattern(SKIPPABLE, 0); position < text.length; position = skipPattern(SKIPPABLE, position)) {
    const character = text.charAt(position++);
    if (character === "\n") {
      if (current) current.endLine = line;
      line++;
      beginLine(position);
    } else if ("([{".includes(character)) bracketDepth++;
    else if (")]}".includes(character)) bracketDepth--;
    else if (character === "\\") line += text[position++] === "\n" ? 1 : 0;
    else {
      const literal = text.slice(position - 1, skipPattern(STRING, position - 1));
      for (let end = literal.indexOf("\n"); end >= 0; end = literal.indexOf("\n", end + 1)) stringLines.add(++line);
      position += literal.length - 1;
    }
  }
  if (current) current.endLine = line;
  return { statements, stringLines };
}
