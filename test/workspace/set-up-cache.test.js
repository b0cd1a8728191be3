import { describe } from "vitest";
import { hasBubblewrap } from "../support/host.js";
import { defineSetUpCacheTests } from "../support/set-up-cache.js";

describe.runIf(hasBubblewrap)("under bubblewrap", () => defineSetUpCacheTests({ type: "bwrap" }));
