import { expect, test } from "vitest";
import { isCredentialPath, maskSecrets } from "../../src/workspace/mask.ts";

function maskText(path, text, options) {
  const masked = maskSecrets(path, Buffer.from(text, "latin1"), { secrets: [], unmaskedNames: [], ...options });
  return masked.toString("latin1").replaceAll("masked-by-tsugi", "*");
}

test.each([
  [".env", "DEBUG=1\r\nSTRIPE_KEY=abc\rPORT=80\nAUTHOR=me", "DEBUG=1\r\nSTRIPE_KEY=*\rPORT=80\nAUTHOR=me"],
  [
    ".env",
    "export A_TOKEN='a b'\n# OLD_SECRET = xyz\nNAME=caf\xe9\n",
    "export A_TOKEN='*'\n# OLD_SECRET = *\nNAME=caf\xe9\n",
  ],
  [
    ".env",
    'SECRET="line 1\nline \\" 2"\nAUTH_ENABLED=true\nDB_PASS=1234\nKEY=\n',
    'SECRET="*"\nAUTH_ENABLED=true\nDB_PASS=*\nKEY=\n',
  ],
  [
    ".env",
    "URL=postgres://u:p@ss@h/d\nAPI=https://h/x?token=abc&v=1\n",
    "URL=postgres://u:*@h/d\nAPI=https://h/x?token=*&v=1\n",
  ],
  [
    ".env",
    "OPENAI=a1b2c3d4e5f6a7b8c9d0e1f2a3b4\nDIR=/opt/python311/lib/site/packages\n",
    "OPENAI=*\nDIR=/opt/python311/lib/site/packages\n",
  ],
  ["a/.npmrc", "registry=https://r/\n//r/:_authToken=abc\n", "registry=https://r/\n//r/:_authToken=*\n"],
  [".netrc", "machine h login me password abc\n", "machine h login me password *\n"],
  [
    "service-account.json",
    '{"type": "sa", "private_key": "a\\nb", "n": 1}',
    '{"type": "sa", "private_key": "*", "n": 1}',
  ],
  [
    "config/secrets.yml",
    "prod:\n  stripe: abc\n  cert: |\n    a\n    b\n  on: true\n",
    "prod:\n  stripe: *\n  cert: |\n    *\n  on: true\n",
  ],
  [
    "settings.xml",
    "<server><id>a</id><password>abc</password></server>",
    "<server><id>a</id><password>*</password></server>",
  ],
  ["wp-config.php", "define('DB_PASSWORD', 'abc');", "define('DB_PASSWORD', '*');"],
  [
    "id_ed25519",
    "-----BEGIN OPENSSH PRIVATE KEY-----\nab\ncd\n-----END OPENSSH PRIVATE KEY-----\n",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n*\n-----END OPENSSH PRIVATE KEY-----\n",
  ],
  [
    "ca.pem",
    "-----BEGIN CERTIFICATE-----\nab\n-----END CERTIFICATE-----\n",
    "-----BEGIN CERTIFICATE-----\nab\n-----END CERTIFICATE-----\n",
  ],
  [".env", "A=1 API_KEY=abc\nDB=Server=h; Password=abc\nDB_PW=x", "A=1 API_KEY=*\nDB=Server=h; Password=*\nDB_PW=*"],
  [".env", `A='{"api_key":"abc"}'\nB="{\\"token\\":\\"abc\\"}"`, `A='{"api_key":"*"}'\nB="{\\"token\\":\\"*\\"}"`],
  ["appsettings.Development.json", '{"Db": "Host=h; Password=abc"}', '{"Db": "Host=h; Password=*"}'],
  ["token.txt", "ghp_a1b2c3d4e5f6a7b8c9d0e1f2a3b4\r\n", "*\r\n"],
  ["secret.txt", "hunter2\n", "*\n"],
  ["me_accessKeys.csv", "ID,Secret\nAKIA1,a1b2c3d4e5f6/a7b8c9d0e1f2a3b4\n", "ID,Secret\nAKIA1,*\n"],
  ["gcp-key.json", '{"private_key": "abc"}', '{"private_key": "*"}'],
  ["app/secrets.py", "key = load(token=name)\nTOKEN = 'abc'\n", "key = load(token=name)\nTOKEN = '*'\n"],
  ["bin/refresh-token", "#!/bin/sh\nTOKEN=$(cat file)\nKEY=abc\n", "#!/bin/sh\nTOKEN=$(cat file)\nKEY=*\n"],
  ["database.yml", 'password: <%= ENV["PW"] %>\nkey: {{ .Key }}\n', 'password: <%= ENV["PW"] %>\nkey: {{ .Key }}\n'],
  ["config/master.key", "0123abcd", "*\n"],
  [".env", "\xff\xfeK\0E\0Y\0=\0a\0", "*\n"],
])("masks %s: %j", (path, text, expected) => {
  expect([isCredentialPath(path), maskText(path, text)]).toEqual([true, expected]);
});

test.each([
  "src/secrets/store.py",
  "tokenizer.json",
  "id_rsa.pub",
  "src/key.ts",
  "environment.py",
  "package.json",
  "locales/en/auth.json",
  "secrets/Makefile",
])("%s is not a credential file", (path) => expect(isCredentialPath(path)).toBe(false));

test("keeps unmaskedNames and committed values, but always masks secrets", () => {
  const options = {
    unmaskedNames: ["DB_URL", "OPENAI_API_KEY"],
    secrets: ["sk-own"],
    committed: Buffer.from("A_KEY=old\n"),
  };
  expect(maskText(".env", "A_KEY=old\nB_KEY=new\nDB_URL=pg://u:p@h\nOPENAI_API_KEY=sk-own\n", options)).toBe(
    "A_KEY=old\nB_KEY=*\nDB_URL=pg://u:p@h\nOPENAI_API_KEY=*\n",
  );
});

// Quadratic time on any of these would exceed the test timeout many times over.
test.each([" ", "\n", "\\n", "-", "a", "a,", "a=", "?a=", "a='", '\\"a', "://a:", "<a>", "key=1a\n"])(
  "masks a large file of %j",
  (unit) => {
    const filler = unit.repeat(400_000 / unit.length);
    const text = `${filler}\n-----BEGIN PRIVATE KEY-----\ndummy${filler}x`;
    expect(maskText(".env", text, { committed: Buffer.from(filler), unmaskedNames: ["b"] }).includes("dummy")).toBe(
      false,
    );
  },
);
