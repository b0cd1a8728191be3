import { describe } from "vitest";
import { defineConformanceTests } from "../support/conformance.js";
import { BARE_IMAGE } from "../support/engines.js";
import { defineSetUpCacheTests } from "../support/set-up-cache.js";
import { defineContainerTests, defineMemoryTests, defineNetworkTests } from "./checks.js";
import { withEngine } from "./helpers.js";

const settings = { type: "docker", image: BARE_IMAGE, pull: "never" };

await withEngine("docker", () => {
  defineConformanceTests("docker", () => settings);
  defineNetworkTests(settings);
  defineMemoryTests(settings);
  defineContainerTests(settings);
  describe("the set-up cache", () => defineSetUpCacheTests(settings));
});
