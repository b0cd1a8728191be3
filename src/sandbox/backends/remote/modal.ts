import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { ContainerProcess, ModalClient, Sandbox, SandboxCreateParams } from "modal";
import { getErrorMessage, UsageError } from "../../../util/errors.ts";
import { assertPackagesInstalled } from "../../../util/package.ts";
import { type Backend, type BashStream, DEFAULT_IMAGE, EXIT_TIMEOUT_MS, type MachineRequest } from "../../backend.ts";
import type { Deployment } from "../../deployment.ts";
import { getOwnerId, OWNER_LABEL } from "../../owner.ts";
import { getMemoryLimit, getReservation } from "../../policy.ts";
import { captureStderr } from "../../process.ts";
import { createProvisionTimeout, provisionWithCleanup, raceWithAbort } from "./provisioning.ts";
import { buildWatchdogCommand, buildWatchedBashCommand } from "./watchdog.ts";

const APP_NAME = "tsugi";
const MAX_LIFETIME_SECONDS = 24 * 3600;
/** The SDK sends each write as one message, and Modal's own clients keep those small. */
const MAX_MESSAGE_BYTES = 1024 * 1024;

/** Starts one Modal Sandbox. The SDK reads credentials from its default locations. */
export const startModal: Backend = async (request) => {
  const { deployment, signal } = request;
  if (deployment.deployment_timeout > MAX_LIFETIME_SECONDS)
    throw new UsageError(`Modal allows an env.deployment.deployment_timeout of ${MAX_LIFETIME_SECONDS} s at most.`);
  // The range matters: modal@1 on npm is an unrelated package.
  assertPackagesInstalled("The modal sandbox", "modal@~0.11.2");
  const client = new (await import("modal")).ModalClient();
  let sandbox: Sandbox | undefined;

  async function dispose(): Promise<void> {
    await sandbox?.terminate().catch(() => {});
    sandbox?.detach();
    client.close();
  }

  return provisionWithCleanup("Modal", dispose, async () => {
    const timeoutSignal = AbortSignal.any([signal, createProvisionTimeout(deployment.provision_timeout)]);
    const app = await raceWithAbort(client.apps.fromName(APP_NAME, { createIfMissing: true }), timeoutSignal);
    const image = await raceWithAbort((await resolveImage(client, deployment)).build(app), timeoutSignal);
    sandbox = await client.sandboxes.create(app, image, buildSandboxParams(request));
    const bash = sandbox.exec(buildWatchedBashCommand(), { mode: "binary" });
    const stream = toBashStream(await raceWithAbort(bash, timeoutSignal));
    return {
      stream,
      facts: { image: deployment.image ?? DEFAULT_IMAGE, image_id: image.imageId, sandbox_id: sandbox.sandboxId },
      async goOffline() {
        await (sandbox as Sandbox).updateNetworkPolicy({ outboundCidrAllowlist: [], outboundDomainAllowlist: [] });
        return stream;
      },
      dispose,
    };
  });
};

async function resolveImage({ images, secrets }: ModalClient, { image: tag, registry_secret }: Deployment) {
  const name = tag ?? DEFAULT_IMAGE;
  const secret = registry_secret ? await secrets.fromName(registry_secret) : undefined;
  const isEcr = /^[^/]+\.amazonaws\.com\//.test(name);
  const image = secret && isEcr ? images.fromAwsEcr(name, secret) : images.fromRegistry(name, secret);
  // Modal would otherwise pass the command as arguments to the image's entry point.
  return image.dockerfileCommands(["ENTRYPOINT []"]);
}

function buildSandboxParams({ deployment, network }: MachineRequest): SandboxCreateParams {
  const reserved = getReservation(deployment);
  const { cpu = reserved.cpus, memory = reserved.memoryMiB, gpu, cloud, region } = deployment.modal_sandbox_kwargs;
  const limit = getMemoryLimit(deployment);
  // An allow-all list is known to be replaceable later, unlike an absent list.
  const allowAll = { outboundCidrAllowlist: ["0.0.0.0/0"], outboundDomainAllowlist: ["*"] };
  return {
    command: buildWatchdogCommand(deployment),
    timeoutMs: deployment.deployment_timeout * 1000,
    tags: { [OWNER_LABEL]: getOwnerId() },
    cpu,
    cpuLimit: deployment.cpus ?? undefined,
    memoryMiB: memory,
    memoryLimitMiB: deployment.memory_mib ?? (limit && Math.max(limit, memory)),
    gpu,
    cloud,
    regions: region ? [region].flat() : undefined,
    ...(deployment.network ? {} : network ? allowAll : { blockNetwork: true }),
  };
}

function toBashStream(bash: ContainerProcess<Uint8Array>): BashStream {
  const chunker = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, controller) {
      for (let offset = 0; offset < bytes.length; offset += MAX_MESSAGE_BYTES)
        controller.enqueue(bytes.subarray(offset, offset + MAX_MESSAGE_BYTES));
    },
  });
  const stdin = Writable.fromWeb(chunker.writable);
  const [stdout, stderr] = [Readable.from(bash.stdout), Readable.from(bash.stderr)];
  const getStderr = captureStderr(stderr);
  const closed = new Promise<string>((resolve) => {
    const onError = (error: unknown) => resolve(getErrorMessage(error));
    chunker.readable.pipeTo(bash.stdin).catch(onError);
    for (const stream of [stdin, stdout, stderr]) stream.on("error", onError);
    stderr.on("end", () => bash.wait().then((code) => resolve(getStderr() || `bash ended with ${code}`), onError));
  });

  async function close(): Promise<void> {
    stdin.end();
    await Promise.race([closed, sleep(EXIT_TIMEOUT_MS, undefined, { ref: false })]);
    stdout.destroy();
    stderr.destroy();
  }
  return { stdin, stdout, closed, close };
}
