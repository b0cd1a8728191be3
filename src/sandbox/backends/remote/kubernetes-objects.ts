import { DEFAULT_IMAGE, type MachineRequest } from "../../backend.ts";
import { getOwnerId, OWNER_LABEL } from "../../owner.ts";
import { getMemoryLimit, getReservation } from "../../policy.ts";
import { buildWatchdogCommand } from "./watchdog.ts";

export const CONTAINER = "sandbox";
export const OFFLINE_LABEL = "tsugi.offline";

const PULL_POLICIES = { missing: "IfNotPresent", never: "Never", always: "Always" };

/** One policy serves the whole namespace, since network plugins slow down with a policy for each Pod. */
export const OFFLINE_POLICY = {
  apiVersion: "networking.k8s.io/v1",
  kind: "NetworkPolicy",
  metadata: { name: "tsugi-offline" },
  spec: { podSelector: { matchLabels: { [OFFLINE_LABEL]: "true" } }, policyTypes: ["Ingress", "Egress"] },
};

export function buildPodManifest(name: string, { deployment, network }: MachineRequest) {
  const reserved = getReservation(deployment);
  const memory = getMemoryLimit(deployment);
  const container = {
    name: CONTAINER,
    image: deployment.image ?? DEFAULT_IMAGE,
    imagePullPolicy: PULL_POLICIES[deployment.pull],
    command: buildWatchdogCommand(deployment),
    resources: {
      requests: { memory: `${reserved.memoryMiB}Mi`, cpu: String(reserved.cpus) },
      limits: { memory: memory && `${memory}Mi`, cpu: deployment.cpus?.toString() },
    },
    securityContext: {
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["NET_RAW"] },
      seccompProfile: { type: "RuntimeDefault" },
    },
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, labels: { [OWNER_LABEL]: getOwnerId(), [OFFLINE_LABEL]: String(!network) } },
    spec: {
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      ...deployment.pod_spec,
      restartPolicy: "Never",
      activeDeadlineSeconds: deployment.deployment_timeout,
      terminationGracePeriodSeconds: 1,
      containers: [container],
    },
  };
}
