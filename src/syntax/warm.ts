import { existsSync } from "node:fs";
import { join } from "node:path";
import { createLinter } from "./linter.ts";

const PYTHON_PROJECT_FILES = ["pyproject.toml", "setup.py"];

/** Preloads Ruff if `directory` is a Python project, because it loads more slowly than a run starts. */
export function preloadProjectLinter(directory: string, settings?: Parameters<typeof createLinter>[0]): void {
  if (PYTHON_PROJECT_FILES.some((name) => existsSync(join(directory, name)))) createLinter(settings).warm("any.py");
}
