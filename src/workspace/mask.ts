import { escapeRegExp } from "../util/format.ts";

// Recognises credential files by name, and replaces the secret values in them.

const MASK = "masked-by-tsugi";
/** A larger credential file is replaced as a whole. */
const MAX_MASKED_BYTES = 1024 * 1024;
const CONFIG = "(json|ya?ml|toml|ini|cfg|conf|properties|txt|xml|csv)";

const createPathPattern = (...patterns: string[]) => new RegExp(`(^|/)(${patterns.join("|")})$`, "i");

/** The whole content is one secret, unless it has PEM blocks. */
const KEY_FILE = createPathPattern(
  String.raw`[^/]*\.(key|pem|p8|p12|pfx|jks|keystore|ppk|kdbx|token|secret)`,
  String.raw`id_(rsa|dsa|ecdsa|ed25519)[\w-]*`,
  "[^/.]*[_-](key|rsa|ed25519|token)",
  String.raw`\.(vault[_-]\w+|pgpass|htpasswd|password)`,
  String.raw`\.(ssh|gnupg)/(?!.*\.pub$).+`,
  String.raw`\.?secrets/(?!(README|LICENSE|OWNERS|BUILD|Makefile|Dockerfile)\b)[^/.]+(\.txt)?`,
);
/** Every value is a secret. */
const SECRETS_FILE = createPathPattern(
  String.raw`\.?secrets?((\.[\w-]+)*\.(${CONFIG}|env))?`,
  String.raw`\.?secrets/[^/]+\.${CONFIG}`,
);
/** Settings, of which some are secrets. */
const SETTINGS_FILE = createPathPattern(
  String.raw`\.env[^/]*|[^/]*\.env|\.envs/.+|\.flaskenv|\.dev\.vars[^/]*`,
  String.raw`\.(npmrc|yarnrc(\.yml)?|pypirc|condarc|git-credentials|dockercfg|s3cfg|boto|my\.cnf|sentryclirc|terraformrc)|[._]netrc`,
  String.raw`([^/]*(credential|secret|service[_-]?account|adminsdk)[^/]*|([^/]*[_-])?token|auth|[^/]*[.-]local(\.settings)?|local(\.settings)?)\.${CONFIG}`,
  String.raw`([^/]*[_.-])?((api|access)?keys?|passwords?)\.(json|ya?ml|txt|csv)|[^/]*compose\.override\.ya?ml`,
  String.raw`appsettings\.[^/]+\.json|rclone\.conf|[^/]*\.ovpn`,
  String.raw`credentials|[^/]*kubeconfig[^/]*|\.(kube|aws|bundle|docker)/config(\.json)?|\.?mcp\.json`,
  String.raw`[^/]*\.(tfvars(\.json)?|tfstate(\.backup)?)|(gradle|key|keystore|signing|sentry)\.properties`,
  String.raw`pip\.(conf|ini)|nuget\.config|settings\.xml|database\.yml|local_settings\.py|wp-config\.php|secrets?\.(py|sh)`,
);
/** Translations, in which `auth.json` has a label for "password". */
const TRANSLATION_FILE = createPathPattern(String.raw`(locales?|i18n|l10n|lang|translations)/.*\.(json|ya?ml)`);
/** An unquoted value in these files is code. */
const SOURCE_FILE = /\.(py|php|[cm]?[jt]s)$/;

const SECRET_NAME =
  /key|token|secret|pass|pwd|_pw\b|auth(?!or\b)|credential|private|dsn|salt|signature|webhook|cookie/i;
const NOT_SECRET = /^(true|false|yes|no|on|off|null|none|\d{1,5}|[[{(]|[|>][+-]?)$/i;
/** A variable or template expression that gets the secret from elsewhere. With a quoted default, it may hold one. */
const REFERENCE =
  /^(\$[A-Z_][A-Z\d_]*|\$\{\w+\}|\$\([^()'"]*\)|\$?\{\{[^{}'"]*\}\}|<%= *ENV[\w.]*[[(]["']\w+["'][\])] *%>)$/;
/** A long word that mixes letters and digits, such as an API key under a neutral name. */
const RANDOM_VALUE = /^(?=.*\d)(?=.*[a-z])[\w+=-][\w+/=-]{23,}$|^eyJ[\w-]+\.[\w.-]+$/i;

const NAME = String.raw`(?<![\w.-])(?<name>[\w.-]+)["']?[ \t]*`;

/**
 * Each matches a `name`, whose value may be kept, and a `value`. Without a name, the value is always a secret.
 * Each must run in linear time.
 */
const VALUE_PATTERNS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\n)*(?<value>(?:[^-]|-(?!----))*(?:[^\s\\n-]|(?<!\\)n))?/dg,
  /:\/\/[^\s/:@]*:(?<value>[^\s/]+)@/dg,
  /:\/\/(?<value>[^\s/:@]{16,})@/dg,
  // One pattern for each quote, so that a quoted value does not hide the pairs inside it.
  ...['"{3}', "'{3}", '"', "'", "`"].map(
    (quote) =>
      new RegExp(String.raw`${NAME}(=>|[=:]|(?<=["']),)[ \t]*${quote}(?<value>(?:\\.|[^\\])*?)${quote}`, "dgs"),
  ),
  /\\"(?<name>[\w.-]+)\\": ?\\"(?<value>[^"]+)\\"/dg,
  /[?&;:](?<name>[\w.-]+)=(?<value>[^\s"'&;]+)/dg,
  /<(?<name>[\w.-]+)>(?<value>[^<>\s][^<>]*)<\//dg,
  /key="(?<name>[^"]*)" +value="(?<value>[^"]+)/dg,
];
const UNQUOTED_VALUE_PATTERNS = [
  new RegExp(String.raw`${NAME}(=|:[ \t])[ \t]*(?<value>[^\s"'\x60][^\r\n]*)`, "dg"),
  /[ \t"'](?<name>[\w.-]+)=(?<value>[^\s"';$][^\s"';]*)/dg,
  /^(?<indent>[ \t]*)(?<name>[\w.-]+): *[|>][+-]?\r?\n\k<indent>[ \t]+(?<value>.*(\r?\n\k<indent>[ \t].*)*)/dgm,
  /(^|\s)(?<name>password)[ \t]+(?<value>[^\s=:]\S*)/dg,
  // A whole line, or a CSV field.
  /(?<=^|,)(?<name>)(?<value>[\w+/.!@-]{6,}|[\w+/-]{22,}={1,2})(?=,|$)/dgm,
];

export interface MaskOptions {
  /** Values that are masked wherever they occur. */
  secrets: string[];
  /** Names whose values are kept. */
  unmaskedNames: string[];
  /** The file's content at HEAD. A value in it is readable from the history, so masking it would only break the file. */
  committed?: Buffer;
}

export function isCredentialPath(path: string): boolean {
  if (KEY_FILE.test(path) || SECRETS_FILE.test(path)) return true;
  return SETTINGS_FILE.test(path) && !TRANSLATION_FILE.test(path);
}

/** Returns `content` with each secret value replaced. Other bytes stay, so that the file still parses. */
export function maskSecrets(path: string, content: Buffer, options: MaskOptions): Buffer {
  if (content.length === 0 || options.committed?.equals(content)) return content;
  const text = content.toString("latin1");
  const isOpaqueKey = KEY_FILE.test(path) && !text.includes("-----BEGIN ") && !text.startsWith("#!/");
  // NUL bytes mean binary or UTF-16 content, in which the patterns match nothing.
  if (isOpaqueKey || content.length > MAX_MASKED_BYTES || content.includes(0)) return Buffer.from(`${MASK}\n`);

  const committed = options.committed?.toString("latin1") ?? "";
  const committedValues = new Set(findSecretRanges(path, committed, options).map((range) => committed.slice(...range)));
  const ranges = findSecretRanges(path, text, options)
    .filter((range) => !committedValues.has(text.slice(...range)))
    .sort(([a], [b]) => a - b);
  let [masked, offset] = ["", 0];
  for (const [start, end] of ranges) {
    if (start >= offset) masked += text.slice(offset, start) + MASK;
    offset = Math.max(offset, end);
  }
  return Buffer.from(masked + text.slice(offset), "latin1");
}

type Range = [start: number, end: number];

function findSecretRanges(path: string, text: string, { secrets, unmaskedNames }: MaskOptions): Range[] {
  const isAllSecret = SECRETS_FILE.test(path);
  const patterns = SOURCE_FILE.test(path) ? VALUE_PATTERNS : [...VALUE_PATTERNS, ...UNQUOTED_VALUE_PATTERNS];
  const values = patterns
    .flatMap((pattern) => [...text.matchAll(pattern)])
    .map(({ groups, indices }) => ({
      name: groups?.name,
      value: groups?.value ?? "",
      range: (indices?.groups?.value ?? [0, 0]) as Range,
    }));
  const isUnmasked = new Uint8Array(text.length);
  for (const { name, range } of values) if (name && unmaskedNames.includes(name)) isUnmasked.fill(1, ...range);
  const recognised = values.filter(({ name, value, range: [start, end] }) => {
    if (!value || REFERENCE.test(value.trim()) || !isUnmasked.subarray(start, end).includes(0)) return false;
    if (name === undefined) return true;
    const isNumericPassword = /pass|pwd/i.test(name) && /^\d+$/.test(value);
    if (NOT_SECRET.test(value.trim()) && !isNumericPassword) return false;
    return isAllSecret || SECRET_NAME.test(name) || RANDOM_VALUE.test(value.trim());
  });
  const known = secrets.flatMap((secret) => {
    const matches = text.matchAll(new RegExp(escapeRegExp(secret), "g"));
    return Array.from(matches, ({ index }): Range => [index, index + secret.length]);
  });
  return [...recognised.map(({ range }) => range), ...known];
}
