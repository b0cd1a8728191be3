import type { Image } from "../model/types.ts";
import { createMissingPathError } from "./text-file.ts";
import { type FileContext, Mistake } from "./tool.ts";

/** Providers reject a wrong media type, so it is detected from the magic bytes, not the extension. */
const SIGNATURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, webp: /^RIFF.{4}WEBP/s };
/** Anthropic's limit is 5 MB of Base64. */
const MAX_IMAGE_BYTES = 3_750_000;

/** Reads the absolute `path`. Throws a `Mistake` if it is not an image that providers accept. */
export async function readImage(path: string, context: FileContext): Promise<Image> {
  const result = await context.shell.read(path);
  if (result.kind === "missing") throw await createMissingPathError(path, context);
  const bytes = result.kind === "file" ? result.bytes : Buffer.alloc(0);
  const [type] =
    Object.entries(SIGNATURES).find(([, signature]) => signature.test(bytes.toString("latin1", 0, 12))) ?? [];
  if (!type) throw new Mistake(`${path} cannot be read as a PNG, JPEG or WebP image.`);
  if (bytes.length > MAX_IMAGE_BYTES)
    throw new Mistake(`${path} is over the limit of 3.75 MB for an image. Scale it down.`);
  return { mediaType: `image/${type}`, base64: bytes.toString("base64") };
}
