import { createHash, randomUUID } from "node:crypto";
import type { EC2 } from "@aws-sdk/client-ec2";
import type { ECS, RegisterTaskDefinitionRequest, Task } from "@aws-sdk/client-ecs";
import { getErrorMessage } from "../../../util/errors.ts";
import { assertPackagesInstalled } from "../../../util/package.ts";
import { type Backend, DEFAULT_IMAGE, SandboxError } from "../../backend.ts";
import type { Deployment } from "../../deployment.ts";
import { getOwnerId } from "../../owner.ts";
import { DEFAULT_MEMORY_MIB } from "../../policy.ts";
import { loadShellScript } from "../../script.ts";
import { prepareTaskNetwork } from "./fargate-network.ts";
import { addCloseReason, pollUntilReady, provisionWithCleanup, type Readiness, raceWithAbort } from "./provisioning.ts";
import { openRelay, type RemoteExecutor } from "./relay.ts";
import { createSwerexClient } from "./swerex.ts";
import { buildWatchdogCommand, buildWatchedBashCommand } from "./watchdog.ts";

const CONTAINER = "sandbox";
const DEFAULT_PORT = 8880;
/** AWS throttles launches per account, and the SDK backs off for up to `maxAttempts`. */
const CLIENT_OPTIONS = { maxAttempts: 10, requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 } };

/** Starts one Fargate task, reached over SWE-ReX. The region and credentials come from the SDK's default providers. */
export const startFargate: Backend = async ({ deployment, signal }) => {
  assertPackagesInstalled("The fargate sandbox", "@aws-sdk/client-ecs@3", "@aws-sdk/client-ec2@3");
  const ecs = new (await import("@aws-sdk/client-ecs")).ECS(CLIENT_OPTIONS);
  const ec2 = new (await import("@aws-sdk/client-ec2")).EC2(CLIENT_OPTIONS);
  const cluster = deployment.cluster_name;
  const port = deployment.port ?? DEFAULT_PORT;
  const token = randomUUID();
  let arn = "";

  const describeTask = async () => (await ecs.describeTasks({ cluster, tasks: [arn] })).tasks?.[0];

  async function dispose(): Promise<void> {
    if (arn) await ecs.stopTask({ cluster, task: arn, reason: "Tsugi has finished with it" }).catch(() => {});
    ecs.destroy();
    ec2.destroy();
  }

  async function describeLiveTask(): Promise<Task | undefined> {
    const task = await describeTask();
    const failure = getTaskFailure(task);
    if (failure) throw new SandboxError(`The sandbox could not start: ${failure}`);
    return task;
  }

  async function checkRunning(): Promise<Readiness<Task>> {
    // DescribeTasks is eventually consistent, and may omit a new task.
    const task = await describeLiveTask();
    return task?.lastStatus === "RUNNING" ? { ready: task } : { waitingFor: `it is ${task?.lastStatus ?? "missing"}` };
  }

  async function checkServer(execute: RemoteExecutor): Promise<Readiness<true>> {
    try {
      await raceWithAbort(execute(["true"]), signal);
      return { ready: true };
    } catch (error) {
      await describeLiveTask();
      return { waitingFor: `${getErrorMessage(error)}. From outside the task's VPC, set env.deployment.client_cidr.` };
    }
  }

  return provisionWithCleanup("AWS", dispose, async () => {
    const network = await prepareTaskNetwork(ec2, deployment, port);
    const { clusters } = await ecs.describeClusters({ clusters: [cluster] });
    if (clusters?.[0]?.status !== "ACTIVE") await ecs.createCluster({ clusterName: cluster });
    const taskDefinition = await ensureTaskDefinition(ecs, buildTaskDefinition(deployment, port));
    signal.throwIfAborted();

    const { tasks, failures } = await ecs.runTask({
      cluster,
      taskDefinition,
      launchType: "FARGATE",
      startedBy: `tsugi-${getOwnerId()}`,
      overrides: { containerOverrides: [{ name: CONTAINER, environment: [{ name: "TSUGI_TOKEN", value: token }] }] },
      networkConfiguration: {
        awsvpcConfiguration: {
          subnets: [network.subnet],
          securityGroups: [network.securityGroup],
          assignPublicIp: network.hasPublicIp ? "ENABLED" : "DISABLED",
        },
      },
    });
    arn = tasks?.[0]?.taskArn ?? "";
    if (!arn) throw new SandboxError(`AWS started no task: ${failures?.map(({ reason }) => reason).join("; ")}`);

    const task = await pollUntilReady(checkRunning, deployment.provision_timeout, signal);
    const address = await getTaskAddress(ec2, task, network.isExternal);
    const execute = createSwerexClient(new URL(`http://${address}:${port}`), token);
    await pollUntilReady(() => checkServer(execute), deployment.startup_timeout, signal);
    const digest = task.containers?.[0]?.imageDigest;
    const relay = await openRelay(execute, buildWatchedBashCommand());
    const stream = addCloseReason(relay, async () => getTaskFailure(await describeTask()));
    const facts = { image: deployment.image ?? DEFAULT_IMAGE, task: arn, ...(digest && { image_digest: digest }) };
    return { stream, facts, ownsCgroup: true, dispose };
  });
};

/** The definition has no task role, so the model's commands have no AWS credentials. */
function buildTaskDefinition(deployment: Deployment, port: number): Omit<RegisterTaskDefinitionRequest, "family"> {
  const { vcpus, memory, ephemeral_storage } = deployment.fargate_args;
  const memoryMiB = deployment.memory_mib ?? memory ?? DEFAULT_MEMORY_MIB;
  return {
    requiresCompatibilities: ["FARGATE"],
    networkMode: "awsvpc",
    cpu: String((deployment.cpus ?? vcpus ?? 1) * 1024),
    memory: String(memoryMiB),
    ephemeralStorage: ephemeral_storage ? { sizeInGiB: ephemeral_storage } : undefined,
    executionRoleArn: deployment.execution_role_arn ?? undefined,
    containerDefinitions: [
      {
        name: CONTAINER,
        image: deployment.image ?? DEFAULT_IMAGE,
        essential: true,
        memory: memoryMiB,
        entryPoint: ["bash", "-c"],
        command: [loadShellScript("serve-swerex"), "serve-swerex", String(port), ...buildWatchdogCommand(deployment)],
        portMappings: [{ containerPort: port, protocol: "tcp" }],
        linuxParameters: { initProcessEnabled: true },
        stopTimeout: 2,
      },
    ],
  };
}

/** Registration is slow and heavily throttled, so a definition is named by its content hash and reused. */
async function ensureTaskDefinition(ecs: ECS, definition: ReturnType<typeof buildTaskDefinition>): Promise<string> {
  const family = `tsugi-${createHash("sha256").update(JSON.stringify(definition)).digest("hex").slice(0, 24)}`;
  await ecs.describeTaskDefinition({ taskDefinition: family }).catch((error) => {
    if (error.name !== "ClientException") throw error;
    return ecs.registerTaskDefinition({ family, ...definition });
  });
  return family;
}

async function getTaskAddress(ec2: EC2, task: Task, isExternal: boolean): Promise<string> {
  const details = task.attachments?.flatMap((attachment) => attachment.details ?? []);
  const getDetail = (name: string) => details?.find((detail) => detail.name === name)?.value;
  const NetworkInterfaceIds = [getDetail("networkInterfaceId") ?? ""];
  const address = isExternal
    ? (await ec2.describeNetworkInterfaces({ NetworkInterfaceIds })).NetworkInterfaces?.[0]?.Association?.PublicIp
    : getDetail("privateIPv4Address");
  if (!address) throw new Error("the task has no address");
  return address;
}

/** The exit codes of `shell/serve-swerex.sh` and `shell/watchdog.sh`. */
const EXIT_REASONS: Record<number, string> = {
  97: "the image has no swerex-remote, and its python3 could not install swe-rex",
  124: "it reached its deadline",
};

function getTaskFailure(task: Task | undefined): string | undefined {
  if (task?.desiredStatus !== "STOPPED") return undefined;
  const { exitCode, reason } = task.containers?.[0] ?? {};
  const exitReason = EXIT_REASONS[exitCode ?? 0];
  return [task.stoppedReason, exitReason ?? reason].filter(Boolean).join(": ") || "its task was stopped";
}
