import { getErrorMessage, UsageError } from "../../../util/errors.ts";
import { sendHttpRequest } from "../../../util/http.ts";
import { BASH, type Backend, SandboxError } from "../../backend.ts";
import { openRelay, type RemoteExecutor } from "./relay.ts";

const REQUEST_TIMEOUT_SECONDS = 30;
/** Twice the relay's largest valid reply. The server is untrusted, since it runs in the model's sandbox. */
const MAX_REPLY_BYTES = 12 * 1024 * 1024;

/** Connects to a running SWE-ReX server. */
export const connectSwerex: Backend = async ({ deployment, signal }) => {
  const { host, port, image, auth_token } = deployment;
  const token = auth_token.startsWith("$") ? process.env[auth_token.slice(1)] : auth_token;
  if (!token) throw new UsageError(`The swerex sandbox needs the server's token in ${auth_token || "auth_token"}.`);
  if (image) throw new UsageError(`A running SWE-ReX server cannot switch to the image ${image}.`);
  const url = URL.parse(/^https?:\/\//.test(host) ? host : `http://${host}`);
  if (!url) throw new UsageError(`env.deployment.host is not a host name or a URL: ${host}`);
  if (port) url.port = String(port);
  signal.throwIfAborted();
  return { stream: await openRelay(createSwerexClient(url, token), BASH), shared: true };
};

export function createSwerexClient(server: URL, token: string): RemoteExecutor {
  const url = new URL(`${server.pathname.replace(/\/$/, "")}/execute`, server);
  const headers = { "content-type": "application/json", "x-api-key": token };

  async function postCommand(body: string): Promise<{ status?: number; reply: string }> {
    const signal = AbortSignal.timeout(2 * REQUEST_TIMEOUT_SECONDS * 1000);
    const { response } = await sendHttpRequest(url, { method: "POST", headers, body, signal, redirect: "error" });
    let reply = "";
    for await (const chunk of response.setEncoding("utf8")) {
      reply += chunk;
      if (reply.length > MAX_REPLY_BYTES) throw new Error(`the reply exceeds ${MAX_REPLY_BYTES} bytes`);
    }
    return { status: response.statusCode, reply };
  }

  return async (command) => {
    try {
      const { status, reply } = await postCommand(JSON.stringify({ command, timeout: REQUEST_TIMEOUT_SECONDS }));
      if (status === 401) throw new UsageError(`The SWE-ReX server at ${url.origin} refused the token.`);
      // The server reports its internal exceptions with status 511.
      if (status !== 200)
        throw new Error(status === 511 ? JSON.parse(reply).swerexception.message : `status ${status}`);
      const { stdout, stderr, exit_code } = JSON.parse(reply);
      return { stdout: String(stdout), stderr: String(stderr), status: Number(exit_code) };
    } catch (error) {
      if (error instanceof UsageError) throw error;
      throw new SandboxError(`The SWE-ReX server at ${url.origin} failed: ${getErrorMessage(error)}`);
    }
  };
}
