import { toFetch } from "../transport.ts";
import { getFirstValue, VERTEX_PROJECT_VARIABLES } from "../variables.ts";
import { createClaudeSender } from "./claude.ts";
import { createGeminiSender } from "./gemini.ts";
import type { Protocol } from "./protocol.ts";

const VERTEX_LOCATION_VARIABLES = ["VERTEXAI_LOCATION", "GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION"];

/** Without a key, Google's application default credentials are used. For Claude, a key is an access token. */
export const connect: Protocol = async (connection) => {
  const { id, baseURL, apiKey, post, options, env } = connection;
  const clientOptions = {
    baseURL,
    project: getFirstValue(VERTEX_PROJECT_VARIABLES, env),
    location: getFirstValue(VERTEX_LOCATION_VARIABLES, env) ?? "global",
    googleAuthOptions: { keyFilename: env.GOOGLE_APPLICATION_CREDENTIALS },
  };
  if (!id.startsWith("claude")) {
    const { createVertex } = await import("@ai-sdk/google-vertex");
    return createGeminiSender((fetch) => createVertex({ ...clientOptions, apiKey, fetch })(id), connection);
  }
  const { createVertexAnthropic } = await import("@ai-sdk/google-vertex/anthropic");
  const generateAuthToken = apiKey ? async () => apiKey : undefined;
  const fetch = toFetch(post, options.extraBody);
  return createClaudeSender(createVertexAnthropic({ ...clientOptions, generateAuthToken, fetch })(id), connection);
};
