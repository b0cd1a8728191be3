/** Longer texts are neither linted nor outlined: they are generated files that take seconds to parse. */
export const MAX_CHARACTERS = 2_000_000;

/** Timeout for one parse, which only pathological input reaches. */
export const MAX_PARSE_SECONDS = 10;

const PATH_PATTERNS = {
  python: /\.py[iw]?$/,
  javascript: /\.([cm]?js|jsx)$/,
  typescript: /\.([cm]?ts|tsx)$/,
  go: /\.go$/,
  rust: /\.rs$/,
  java: /\.java$/,
  ruby: /\.(rb|rake|gemspec)$|(^|\/)(Gemfile|Rakefile)$/,
  php: /\.php$/,
  c: /\.[ch]$/,
  cpp: /\.(cc|cpp|cxx|hh|hpp|hxx)$/,
  json: /\.jsonc?$/,
  yaml: /\.ya?ml$/,
  toml: /\.toml$/,
};

export type Language = keyof typeof PATH_PATTERNS;
export const LANGUAGES = Object.keys(PATH_PATTERNS) as Language[];

export function detectLanguage(path: string): Language | undefined {
  return LANGUAGES.find((language) => PATH_PATTERNS[language].test(path));
}
