import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const RUN_SCRIPT = fileURLToPath(new URL("../../scripts/engines/run.sh", import.meta.url));
const SKIP_STATUS = 77;

/** bash, git and python3. */
export const PYTHON_IMAGE = "localhost/tsugi-test-python:1";
/** bash, git and the basic utilities, with no Python. */
export const BARE_IMAGE = "localhost/tsugi-test-bare:1";

/** This host cannot run the engine. The message gives the reason. */
export class EngineUnavailableError extends Error {}

/**
 * Starts a real engine in private namespaces. `env` holds the variables that point a client at it.
 * The engine also stops when this process dies, because that closes its standard input.
 */
export async function startEngine(name, variables = {}) {
  const child = spawn("bash", [RUN_SCRIPT, name], { detached: true, env: { ...process.env, ...variables } });
  const stderr = text(child.stderr);
  const exited = once(child, "exit");
  const stop = async () => {
    child.stdin.end();
    await exited;
  };

  const env = {};
  for await (const line of createInterface(child.stdout)) {
    if (line === "ready") return { env, stop };
    const [variable, ...value] = line.split("=");
    env[variable] = value.join("=");
  }
  const [status] = await exited;
  const reason = (await stderr).trim();
  throw status === SKIP_STATUS ? new EngineUnavailableError(reason) : new Error(`${name} did not start:\n${reason}`);
}

/** Docker with both test images. Set TSUGI_TEST_DOCKER_HOST to use an engine that is already running. */
export async function startDocker() {
  const dockerHost = process.env.TSUGI_TEST_DOCKER_HOST;
  return dockerHost ? { env: { DOCKER_HOST: dockerHost }, stop: async () => {} } : startEngine("docker");
}
