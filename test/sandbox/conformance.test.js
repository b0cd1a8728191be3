import { defineConformanceTests } from "../support/conformance.js";
import { hasBubblewrap } from "../support/host.js";

defineConformanceTests("none", () => ({ type: "none" }), { isolated: false });
if (hasBubblewrap) defineConformanceTests("bwrap", () => ({ type: "bwrap" }));
