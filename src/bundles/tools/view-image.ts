import * as z from "zod";
import { readImage } from "../../tools/image.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";

/** Prints the image as Markdown, for the `image_parsing` history processor. */
export const createViewImageTool = (): Tool =>
  defineTool({
    name: "view_image",
    description: "Shows a PNG, JPEG or WebP image.",
    parameters: z.object({ image_file: z.string() }),
    async run({ image_file }, context) {
      const path = await context.resolve(image_file);
      const { mediaType, base64 } = await readImage(path, context);
      return { output: `![${path.replace(/[[\]]/g, "")}](data:${mediaType};base64,${base64})` };
    },
  });
