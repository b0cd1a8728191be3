import { expect, test } from "vitest";
import { detectProject } from "../../src/setup/detect-project.ts";
import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

const detectFromFiles = (files) => detectProject(writeFiles(createTemporaryDirectory(), files));

const PACKAGE_JSON = JSON.stringify({ scripts: { test: "vitest run", lint: "eslint ." } });

test.each([
  [
    "npm",
    { "package.json": PACKAGE_JSON, "package-lock.json": "{}" },
    { setup: ["npm ci"], test: "npm run test", lint: "npm run lint" },
  ],
  [
    "Yarn, saved on Windows",
    { "package.json": `\ufeff${PACKAGE_JSON}\r\n`, "yarn.lock": "" },
    { test: "yarn run test" },
  ],
  [
    "pnpm",
    { "package.json": '{"packageManager":"pnpm@9.1.0+sha512.ab"}' },
    { setup: ["npx --yes pnpm@9.1.0 install"] },
  ],
  [
    "npm with no tests",
    { "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\""}}' },
    { test: undefined },
  ],
  [
    "a Python package",
    { "pyproject.toml": '[project]\r\nname = "a"\r\n[project.optional-dependencies]\r\ntests = []\r\n[tool.ruff]\r\n' },
    { setup: ["python3 -m venv .venv", ".venv/bin/pip install --quiet -e '.[tests]' pytest ruff"] },
  ],
  ["a Django site", { "requirements.txt": "", "manage.py": "" }, { test: ".venv/bin/python manage.py test" }],
  ["Go with Python tooling", { "go.mod": "", "pyproject.toml": "[tool.codespell]" }, { test: "go test ./..." }],
  ["Rust with Node tooling", { "Cargo.toml": "", "package.json": "{}" }, { manifest: "Cargo.toml" }],
  ["Node with a Jekyll site", { Gemfile: "", "package.json": PACKAGE_JSON }, { manifest: "package.json" }],
  ["Maven's wrapper", { "pom.xml": "", mvnw: "" }, { test: "./mvnw -B --offline test" }],
  ["RSpec", { Gemfile: "", ".rspec": "" }, { test: "bundle exec rspec" }],
  ["Make", { Makefile: "test := 1\r\ncheck: all\r\n" }, { setup: [], test: "make check" }],
])("%s is detected", (_, files, expected) => {
  expect(detectFromFiles(files)).toMatchObject(expected);
});

test("an unknown project returns undefined, and a malformed manifest throws with its path", () => {
  expect(detectFromFiles({ "notes.txt": "" })).toBeUndefined();
  expect(() => detectFromFiles({ "package.json": "{" })).toThrow(/Cannot parse .*package\.json/);
});
