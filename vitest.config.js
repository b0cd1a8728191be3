import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";

// Keeps tests out of the user's own cache and state.
const own = (kind) => join(tmpdir(), `tsugi-test-${kind}-${process.getuid?.()}`);
const ownHome = { XDG_CACHE_HOME: own("cache"), XDG_STATE_HOME: own("state") };

const project = (name, include, exclude, testTimeout, env) => ({
  test: { name, include, exclude, env, testTimeout, hookTimeout: testTimeout },
});

export default defineConfig({
  test: {
    globalSetup: "test/support/build.js",
    projects: [
      project("unit", ["test/**/*.test.js"], ["test/{real,engines,browser}/**"], 60_000, ownHome),
      project("real", ["test/real/**/*.test.js"], [], 900_000),
      project("engines", ["test/engines/**/*.test.js"], [], 900_000),
      project("browser", ["test/browser/**/*.test.js"], [], 120_000),
    ],
  },
});
