import { delimiter, resolve } from "node:path";
import { UsageError } from "../../../util/errors.ts";
import { createRandomId } from "../../../util/random.ts";
import { type Backend, DEFAULT_IMAGE, type OrphanedResource, SandboxError } from "../../backend.ts";
import type { Deployment } from "../../deployment.ts";
import { hasOwnerExited, OWNER_LABEL } from "../../owner.ts";
import { findProgram, runOnHost, spawnBash } from "../../process.ts";
import { loadShellScript } from "../../script.ts";
import { buildPodManifest, CONTAINER, OFFLINE_LABEL, OFFLINE_POLICY } from "./kubernetes-objects.ts";
import { addCloseReason, pollUntilReady, provisionWithCleanup, type Readiness } from "./provisioning.ts";
import { buildWatchedBashCommand } from "./watchdog.ts";

/** kubectl hangs on an unresponsive server, and its --request-timeout flag disables in-cluster configuration. */
const REQUEST_TIMEOUT_MS = 120_000;
const POLICY_TIMEOUT_SECONDS = 15;

/** Starts one Pod through the user's kubectl. */
export const startKubernetes: Backend = (request) => {
  const { deployment, network, signal } = request;
  const name = `tsugi-${createRandomId()}`;
  const { command, env, runKubectl, deletePod } = createKubectlClient(deployment);
  const execArgs = ["exec", name, "--container", CONTAINER];
  // If deletion fails, the Pod still exits when its stream closes.
  const dispose = async () => void (await deletePod(name).catch(() => {}));

  async function getPod(signal?: AbortSignal): Promise<Pod | undefined> {
    const json = await runKubectl(["get", "pod", name, "--ignore-not-found", "--output=json"], signal);
    return json ? JSON.parse(json) : undefined;
  }

  async function checkRunning(): Promise<Readiness<string>> {
    const pod = await getPod(signal);
    const failure = getPodFailure(pod);
    if (failure || !pod) throw new SandboxError(`The sandbox could not start: ${failure}`);
    const container = getContainerStatus(pod);
    return container?.state.running ? { ready: container.imageID } : { waitingFor: getPendingReason(pod) };
  }

  /** A cluster accepts a NetworkPolicy even if no network plugin enforces it. */
  async function assertOffline(): Promise<void> {
    const probe = ["bash", "-c", loadShellScript("probe-network"), "probe-network", String(POLICY_TIMEOUT_SECONDS)];
    if ((await runKubectl([...execArgs, "--", ...probe], signal)) === "offline") return;
    throw new UsageError(
      "This cluster does not enforce the NetworkPolicy that turns a sandbox's network off. Use a network plugin that " +
        "does, in a namespace with no policy that allows traffic, or pass --network to run with the network on.",
    );
  }

  return provisionWithCleanup("Kubernetes", dispose, async () => {
    const items = [...(deployment.network ? [] : [OFFLINE_POLICY]), buildPodManifest(name, request)];
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
    // The server validates the fields. An aborted request could create the Pod after `dispose`, so there is no signal.
    await runKubectl(["apply", "--server-side", "--validate=false", "--filename=-"], undefined, input);
    const image_id = await pollUntilReady(checkRunning, deployment.provision_timeout, signal);
    if (!network) await assertOffline();

    const attached = spawnBash([...command, ...execArgs, "--stdin", "--", ...buildWatchedBashCommand()], env);
    const stream = addCloseReason(attached, async () => getPodFailure(await getPod()));
    return {
      stream,
      facts: { image: deployment.image ?? DEFAULT_IMAGE, image_id, pod: name },
      ownsCgroup: true,
      async goOffline() {
        await runKubectl(["label", "pod", name, "--overwrite", `${OFFLINE_LABEL}=true`], signal);
        await assertOffline();
        return stream;
      },
      dispose,
    };
  });
};

export async function findOrphanedPods(deployment: Deployment): Promise<OrphanedResource[]> {
  const { runKubectl, deletePod } = createKubectlClient(deployment);
  const json = await runKubectl(["get", "pods", "--selector", OWNER_LABEL, "--output=json"]);
  const items: Pod[] = JSON.parse(json).items;
  return items
    .filter((pod) => hasFinished(pod) || hasOwnerExited(pod.metadata.labels[OWNER_LABEL] ?? ""))
    .map(({ metadata: { name } }) => ({ kind: "Pod", name, remove: () => deletePod(name) }));
}

function createKubectlClient({ context, namespace }: Deployment) {
  if (!findProgram("kubectl")) throw new UsageError("kubectl is not installed, or not on PATH.");
  const flags = Object.entries({ context, namespace }).flatMap(([name, value]) => (value ? `--${name}=${value}` : []));
  const command = ["kubectl", ...flags];
  // `runOnHost` runs in "/", so relative paths must be resolved first.
  const files = process.env.KUBECONFIG?.split(delimiter).filter(Boolean);
  const env = { ...process.env, KUBECONFIG: files?.map((file) => resolve(file)).join(delimiter) };
  const runKubectl = (args: string[], signal?: AbortSignal, input?: string) =>
    runOnHost([...command, ...args], signal, { input, env, timeoutMs: REQUEST_TIMEOUT_MS });
  const deletePod = (pod: string) => runKubectl(["delete", "pod", pod, "--ignore-not-found", "--wait=false"]);
  return { command, env, runKubectl, deletePod };
}

type StatusReason = { reason?: string; message?: string };

interface Pod {
  metadata: { name: string; deletionTimestamp?: string; labels: Record<string, string> };
  status: StatusReason & {
    phase: string;
    conditions?: (StatusReason & { type: string; status: string })[];
    containerStatuses?: { name: string; imageID: string; state: Record<string, StatusReason | undefined> }[];
  };
}

/** Waiting reasons from which a container rarely recovers. */
const FATAL_WAITING_REASON = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainer|RunContainerError)/;

const getContainerStatus = (pod: Pod) => pod.status.containerStatuses?.find(({ name }) => name === CONTAINER);
const hasFinished = (pod: Pod) => ["Succeeded", "Failed"].includes(pod.status.phase);

/** Returns the reason why `pod` is unusable, if any. */
function getPodFailure(pod: Pod | undefined): string | undefined {
  const conditions = pod?.status.conditions;
  const disruption = conditions?.find(({ type, status }) => type === "DisruptionTarget" && status === "True");
  if (disruption) return formatStatusReason(disruption);
  if (!pod || pod.metadata.deletionTimestamp) return "its Pod was deleted";
  if (hasFinished(pod) && pod.status.reason) return formatStatusReason(pod.status);
  const { waiting, terminated } = getContainerStatus(pod)?.state ?? {};
  if (terminated) return formatStatusReason(terminated);
  return FATAL_WAITING_REASON.test(waiting?.reason ?? "") ? formatStatusReason(waiting) : undefined;
}

function getPendingReason(pod: Pod): string {
  const failedCondition = pod.status.conditions?.find(({ status }) => status === "False");
  return formatStatusReason(getContainerStatus(pod)?.state.waiting ?? failedCondition) || pod.status.phase;
}

function formatStatusReason({ reason, message }: StatusReason = {}): string {
  return [reason, message?.trim()].filter(Boolean).join(": ");
}
