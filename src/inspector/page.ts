import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { getPackagePath } from "../util/package.ts";
import type { Catalog } from "./catalog.ts";
import type { Batch } from "./run.ts";

const MAX_EXPORT_MEGABYTES = 256;

/** Inlines the client in one document. The CSP allows only that script and style, and forbids HTML injection sinks. */
export function renderPage(embeddedData = ""): { html: string; policy: string } {
  const readAsset = (name: string) => readFileSync(getPackagePath("dist", "inspector", name), "utf8");
  const script = readAsset("main.js");
  const style = readAsset("style.css");
  const toHashSource = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const policy = [
    "default-src 'none'",
    `script-src ${toHashSource(script)}`,
    `style-src ${toHashSource(style)}`,
    `connect-src ${embeddedData ? "'none'" : "'self'"}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tsugi inspector</title>
<link rel="icon" href="data:,">
<style>${style}</style>
</head>
<body>
<noscript>The inspector needs JavaScript. In a terminal, use tsugi inspect.</noscript>
${embeddedData}<script type="module">${script}</script>
</body>
</html>
`;
  return { html, policy };
}

/** Embeds the server's responses in the page, so that it works offline. */
export function renderExport(catalog: Catalog, batch: Batch): string {
  let data = embedJson("batch", batch);
  for (const { file } of batch.rows) {
    data += embedJson(`run/${encodeURIComponent(file)}`, getRunOrError(catalog, file));
    if (data.length > MAX_EXPORT_MEGABYTES * 2 ** 20) {
      throw new UsageError(`The export exceeds ${MAX_EXPORT_MEGABYTES} MB. Export a directory with fewer runs.`);
    }
  }
  return renderPage(data).html;
}

function getRunOrError(catalog: Catalog, file: string): unknown {
  try {
    return catalog.open(file);
  } catch (error) {
    return { error: getErrorMessage(error) };
  }
}

/** Escapes `<`, so that `value` cannot close the script element. */
function embedJson(resource: string, value: unknown): string {
  return `<script type="application/json" id="${resource}">${JSON.stringify(value).replaceAll("<", "\\u003c")}</script>\n`;
}
