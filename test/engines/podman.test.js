import { defineConformanceTests } from "../support/conformance.js";
import { BARE_IMAGE } from "../support/engines.js";
import { defineContainerTests, defineMemoryTests } from "./checks.js";
import { withEngine } from "./helpers.js";

const settings = { type: "podman", image: BARE_IMAGE, pull: "never" };

await withEngine("podman", () => {
  defineConformanceTests("podman", () => settings);
  defineMemoryTests(settings);
  defineContainerTests(settings);
});
