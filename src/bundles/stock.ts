import { createHash } from "node:crypto";
import { decodeText, readBundleFiles } from "./files.ts";

/** The path prefix of a bundle identified as one of SWE-agent's stock bundles, which Tsugi implements natively. */
export const STOCK_PREFIX = "stock:";

/** Content digests of every version of each stock bundle, from SWE-agent 1.0.0 to July 2026. */
const DIGESTS = {
  diff_state: "a8049969c6",
  edit_anthropic: "509b59ed24 99833a142d 9f80c1d370 e417301725",
  filemap: "d3a110ea83",
  forfeit: "c4a7bc3afb 65dc5a8d3e",
  image_tools: "04cfeb9616",
  multilingual_setup: "1c2424296a 6aff499e41",
  registry: "9162eac06a 719f6e8e85",
  review_on_submit: "b7c5d16b3a 6da8eeada3",
  review_on_submit_m: "74ea7e9434 152750e0ae",
  search: "2b7d83d27a",
  submit: "96a950cb3f ba0fb84f40",
  windowed: "8f0e62c0f8 8e24ee4c47 bbc025b37d 68f7a101e4 25782e1497 e4022ff6eb",
  windowed_edit_linting: "3e66412ada 4665dd592e",
  windowed_edit_replace: "e4037babcc f326ac4758 d92d319da9",
  windowed_edit_rewrite: "4c96aa4a19",
};

export type StockName = keyof typeof DIGESTS;
export const STOCK_NAMES = Object.keys(DIGESTS) as StockName[];

/** Looks up a stock bundle by its current name or its SWE-agent 1.0 name. */
export function findStockByName(name: string): StockName | undefined {
  const currentName = name === "defaults" ? "windowed" : name;
  return STOCK_NAMES.find((stockName) => stockName === currentName || stockName === `windowed_${currentName}`);
}

/** Returns the stock bundle whose content matches `directory`, regardless of the directory's name. */
export function findStockByContent(directory: string): StockName | undefined {
  const hash = createHash("sha256");
  for (const file of readBundleFiles(directory)) {
    if (!file.path.endsWith(".md")) hash.update(`${file.path}\0${decodeText(file)}\0`);
  }
  const digest = hash.digest("hex").slice(0, 10);
  return STOCK_NAMES.find((name) => DIGESTS[name].split(" ").includes(digest));
}

export function getStockName({ path }: { path: string }): StockName | undefined {
  return STOCK_NAMES.find((name) => path === STOCK_PREFIX + name);
}
