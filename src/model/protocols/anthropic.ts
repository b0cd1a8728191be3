import { createAnthropic } from "@ai-sdk/anthropic";
import { toFetch } from "../transport.ts";
import { createClaudeSender } from "./claude.ts";
import type { Protocol } from "./protocol.ts";

export const connect: Protocol = (connection) => {
  const { id, baseURL, apiKey = "", post, options } = connection;
  const model = createAnthropic({ baseURL, apiKey, fetch: toFetch(post, options.extraBody) })(id);
  return createClaudeSender(model, connection);
};
