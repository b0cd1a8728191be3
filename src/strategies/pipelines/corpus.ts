import { listFiles } from "../../tools/search/files.ts";
import type { FileContext } from "../../tools/tool.ts";

export interface Document {
  /** Relative to the repository root. */
  path: string;
  text: string;
}

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_CORPUS_BYTES = 400 * 1024 * 1024;
/** Hidden files may contain settings and credentials, so they are not sent to the model. */
const HIDDEN_PATH = /(^|\/)\./;

/** Reads the repository's text files, except ignored, hidden and empty ones and those of `MAX_FILE_BYTES` or more. */
export async function readCorpus(context: FileContext): Promise<Document[]> {
  const { shell, root } = context;
  const paths = (await listFiles(root, context))?.filter((path) => !HIDDEN_PATH.test(path)) ?? [];
  const options = { payload: Buffer.from(paths.map((path) => `${path}\0`).join("")), maxBytes: MAX_CORPUS_BYTES };
  await shell.loadScript("corpus");
  const output = await shell.execOrThrow(
    "read the repository",
    ["tsugi_print_texts", root, `${MAX_FILE_BYTES}`],
    options,
  );
  const fields = output.toString().split("\0");
  return fields.flatMap((text, index) => (index % 2 === 1 && text ? [{ path: fields[index - 1] ?? "", text }] : []));
}
