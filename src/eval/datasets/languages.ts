import { basename } from "node:path";

export const SUCCESS_MARKER = "All tests passed.";

export interface Language {
  /** The part of `task_id` before the slash. */
  idPrefix: string;
  image: string;
  program: string;
  solutionFile: string;
  testFile: string;
  /** Completes the dataset's code to a source file, if it is not one already. */
  toSourceFile?(code: string): string;
  toTestFile(test: string): string;
  /** Compiles into the directory `$build`. */
  getBuildCommand?(code: string): string;
  runCommand: string;
  /** Printed only after all tests pass, since a solution can exit early with 0. Defaults to `SUCCESS_MARKER`. */
  successMarker?: string;
}

/** Headers that the benchmark's C++ code uses without including them. */
const CPP_HEADERS = "algorithm climits cmath map math.h numeric set stdio.h stdlib.h string vector".split(" ");

const GO_PACKAGES =
  "bytes crypto/md5 fmt math math/rand regexp sort strconv strings testing time github.com/stretchr/testify/assert";

/** Recomputes the imports, as the official harness does: Go rejects the dataset's missing and unused ones. */
function toGoFile(code: string): string {
  const body = code.replace(/^import \([^)]*\)/m, "").trimStart();
  const statements = body.replace(/\/\/.*/g, "");
  const imports = GO_PACKAGES.split(" ").filter((path) => new RegExp(`\\b${basename(path)}\\.[A-Z]`).test(statements));
  return `package main\n\nimport (\n${imports.map((path) => `    "${path}"\n`).join("")})\n\n${body}`;
}

export const LANGUAGES = {
  python: {
    idPrefix: "Python",
    image: "python:3.11",
    program: "python3",
    solutionFile: "solution.py",
    testFile: "tests.py",
    toTestFile: (test) => `from solution import *\n\n${test.trim()}\nprint("${SUCCESS_MARKER}")\n`,
    runCommand: "python3 -B tests.py",
  },
  js: {
    idPrefix: "JavaScript",
    image: "node:20",
    program: "node",
    solutionFile: "solution.js",
    testFile: "tests.cjs",
    toTestFile: (test) =>
      [
        "Object.assign(globalThis, { require, module })",
        "require('vm').runInThisContext(require('fs').readFileSync('solution.js', 'utf8'), 'solution.js')",
        "console.assert = require('assert') // The built-in one only prints.",
        `\n${test.trim()}`,
        `console.log('${SUCCESS_MARKER}')\n`,
      ].join("\n"),
    runCommand: "NODE_PATH=lib node tests.cjs",
  },
  java: {
    idPrefix: "Java",
    image: "maven:3-eclipse-temurin-17",
    program: "javac",
    solutionFile: "Solution.java",
    testFile: "Main.java",
    toTestFile: (test) =>
      `import java.security.*;\nimport java.util.*;\nimport java.util.stream.*;\n\n${test.trim()}\n
class Tests {
    public static void main(String[] args) throws Exception {
        Main.main(args);
        System.out.println("${SUCCESS_MARKER}");
    }
}\n`,
    getBuildCommand: () => 'javac -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -d "$build" Solution.java Main.java',
    runCommand: 'java -Xmx512m -XX:+UseSerialGC -cp "$build" Tests',
  },
  go: {
    idPrefix: "Go",
    image: "golang:1.22",
    program: "go",
    solutionFile: "solution.go",
    testFile: "solution_test.go",
    toSourceFile: toGoFile,
    toTestFile: toGoFile,
    getBuildCommand: () => 'go test -c -vet=off -o "$build/tests"',
    runCommand: '"$build/tests"',
    successMarker: "PASS",
  },
  cpp: {
    idPrefix: "CPP",
    image: "gcc:12",
    program: "g++",
    solutionFile: "solution.cpp",
    testFile: "tests.cpp",
    toTestFile: (test) =>
      [
        ...CPP_HEADERS.map((header) => `#include <${header}>`),
        '#include "solution.cpp"\n',
        test.replace(/}\s*$/, `    puts("${SUCCESS_MARKER}");\n}\n`),
      ].join("\n"),
    getBuildCommand: (code) =>
      `g++ -std=c++17 -w -Ilib -o "$build/tests" tests.cpp${code.includes("<openssl/") ? " -lcrypto" : ""}`,
    runCommand: '"$build/tests"',
  },
  rust: {
    idPrefix: "Rust",
    image: "rust:1",
    program: "rustc",
    solutionFile: "solution.rs",
    testFile: "tests.rs",
    toTestFile: (test) => `include!("solution.rs");\n${test}`,
    getBuildCommand: () =>
      [
        'rustc --edition 2021 --crate-type lib -o "$build/libcrates.rlib" lib/crates.rs',
        'rustc --edition 2021 --test -A warnings --extern={rand,regex,md5}="$build/libcrates.rlib" -o "$build/tests" tests.rs',
      ].join("\n"),
    runCommand: '"$build/tests"',
    successMarker: "test result: ok.",
  },
} satisfies Record<string, Language>;

export const HUMANEVALFIX_LANGUAGES = Object.keys(LANGUAGES);
