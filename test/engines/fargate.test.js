import { once } from "node:events";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { EC2 } from "@aws-sdk/client-ec2";
import { ECS } from "@aws-sdk/client-ecs";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { quoteShell } from "../../src/sandbox/quote.ts";
import { defineConformanceTests } from "../support/conformance.js";
import { startEngine } from "../support/engines.js";
import { findPodProcessIds, openTestSandbox, withEngine } from "./helpers.js";

// moto validates the calls, but runs no task and returns fictitious addresses. So a proxy in front of it runs each
// task's command with a real SWE-ReX server, and rewrites the task's addresses to loopback.

const listenOnFreePort = async (server) =>
  (await once(server.listen(0, "127.0.0.1"), "listening")) && server.address().port;
const calls = [];
const tasks = [];
/** Lets a test modify the DescribeTasks response. */
let transformTask;
let ecs;
let ec2;

/** Reserves a port number for use on the other loopback addresses. */
const portReservation = createTcpServer();
const port = await listenOnFreePort(portReservation);
const settings = { type: "fargate", image: "example.test/task:1", network: true, port };

async function simulateTask(arn, { taskDefinition, overrides }) {
  const [{ entryPoint, command }] = (await ecs.describeTaskDefinition({ taskDefinition })).taskDefinition
    .containerDefinitions;
  const variables = overrides.containerOverrides[0].environment.map(({ name, value }) => `${name}=${value}`);
  const commandLine = ["env", ...variables, ...entryPoint, ...command].map(quoteShell).join(" ");
  const { env, stop } = await startEngine("swerex", { TSUGI_TEST_TASK: commandLine, TSUGI_TEST_TASK_PORT: port });
  const address = `127.0.0.${tasks.length + 2}`;
  const portForwarder = createTcpServer((socket) =>
    pipeline(socket, connect(env.TSUGI_TEST_SWEREX_PORT, "127.0.0.1"), socket, () => {}),
  );
  await once(portForwarder.listen(port, address), "listening");
  tasks.push({ arn, address, stop: () => portForwarder.close() && stop() });
}

async function proxyRequest(moto, request) {
  const body = await text(request);
  const target = request.headers["x-amz-target"];
  const name = target?.split(".")[1] ?? new URLSearchParams(body).get("Action");
  calls.push({ name, body: target && JSON.parse(body) });
  const reply = await fetch(moto, { method: "POST", headers: request.headers, body });
  let content = await reply.text();
  if (name === "RunTask") await simulateTask(JSON.parse(content).tasks[0].taskArn, JSON.parse(body));
  if (name === "DescribeNetworkInterfaces") {
    content = `<R><networkInterfaceSet><item><association><publicIp>${tasks.at(-1).address}</publicIp></association></item></networkInterfaceSet></R>`;
  }
  if (name === "DescribeTasks") {
    const { address } = tasks.find(({ arn }) => body.includes(arn));
    const [task] = JSON.parse(content.replace(/\b\d+(\.\d+){3}\b/g, address)).tasks;
    // moto moves a task one step towards stopped each time that it is described.
    content = JSON.stringify({ tasks: [transformTask?.(task) ?? { ...task, lastStatus: "RUNNING" }].flat() });
  }
  return { status: reply.status, content };
}

const getLastCall = (name) => calls.findLast((call) => call.name === name)?.body;

async function getLastSecurityGroup() {
  const GroupIds = getLastCall("RunTask").networkConfiguration.awsvpcConfiguration.securityGroups;
  return (await ec2.describeSecurityGroups({ GroupIds })).SecurityGroups[0];
}

await withEngine("moto", () => {
  const moto = process.env.AWS_ENDPOINT_URL;
  const proxy = createServer(async (request, response) => {
    const { status, content } = await proxyRequest(moto, request);
    response.writeHead(status).end(content);
  });
  beforeAll(async () => {
    [ecs, ec2] = [new ECS({ endpoint: moto }), new EC2({ endpoint: moto })];
    process.env.AWS_ENDPOINT_URL = `http://127.0.0.1:${await listenOnFreePort(proxy)}`;
  });
  beforeEach(() => {
    transformTask = undefined;
    calls.length = 0;
  });
  afterAll(async () => {
    await Promise.all(tasks.map((task) => task.stop()));
    proxy.close();
    portReservation.close();
  });

  defineConformanceTests("fargate (moto)", () => settings, { isolated: false });

  test("runs a task that has no IAM role and is reachable only from its VPC, and stops it", async () => {
    const { sandbox, close, getOutput } = await openTestSandbox({ ...settings, cpus: 2, memory_mib: 4096 });
    const { taskDefinition } = await ecs.describeTaskDefinition(getLastCall("RunTask"));
    expect(taskDefinition).toMatchObject({
      cpu: "2048",
      memory: "4096",
      containerDefinitions: [{ image: settings.image }],
    });
    expect(taskDefinition.taskRoleArn).toBeUndefined();
    expect((await getLastSecurityGroup()).IpPermissions).toMatchObject([
      { FromPort: port, ToPort: port, IpRanges: [{ CidrIp: "172.31.0.0/16" }] },
    ]);
    expect(await getOutput("printenv TSUGI_TOKEN")).toBe("");
    expect(calls.map(({ name }) => name)).not.toContain("DescribeNetworkInterfaces");

    await close();
    const stopped = await ecs.describeTasks({ cluster: "tsugi", tasks: [sandbox.facts.task] });
    expect(stopped.tasks[0].desiredStatus).toBe("STOPPED");
  });

  test("a second task reuses the cluster, security group and task definition", async () => {
    await (await openTestSandbox(settings)).close();
    calls.length = 0;
    await openTestSandbox(settings);
    expect(calls.map(({ name }) => name).filter((name) => !name.startsWith("Describe"))).toEqual(["RunTask"]);
  });

  test("the shell survives when the model kills the SWE-ReX server", async () => {
    const { getOutput } = await openTestSandbox(settings);
    const serverIds = await findPodProcessIds(getOutput, "swerex-remote");
    await getOutput(`export KEPT=yes; kill ${serverIds.join(" ")}`);
    expect(await getOutput("sleep 1; echo $KEPT")).toBe("yes\n");
  });

  test("a public client_cidr is the only allowed source", async () => {
    await openTestSandbox({ ...settings, client_cidr: "203.0.113.7/32" });
    expect((await getLastSecurityGroup()).IpPermissions).toMatchObject([{ IpRanges: [{ CidrIp: "203.0.113.7/32" }] }]);
    expect(calls.map(({ name }) => name)).toContain("DescribeNetworkInterfaces");
  });

  test.each(["0.0.0.0/0", "128.0.0.0/1", "10.0.0.0/7"])("rejects the client_cidr %s", async (client_cidr) => {
    await expect(openTestSandbox({ ...settings, client_cidr })).rejects.toThrow(/is a public range wider than \/24/);
    expect(calls).toEqual([]);
  });

  test("rejects a security group that has additional rules", async () => {
    const privateSettings = { ...settings, client_cidr: "10.1.0.0/16" };
    await (await openTestSandbox(privateSettings)).close();
    const IpPermissions = [{ IpProtocol: "tcp", FromPort: port, ToPort: port, IpRanges: [{ CidrIp: "0.0.0.0/0" }] }];
    await ec2.authorizeSecurityGroupIngress({ GroupId: (await getLastSecurityGroup()).GroupId, IpPermissions });
    await expect(openTestSandbox(privateSettings)).rejects.toThrow(/has ingress rules that Tsugi did not create/);
  });

  test("waits for a task that is missing at first, and reports why it then stopped", async () => {
    const stopped = { desiredStatus: "STOPPED", stoppedReason: "CannotPullContainerError: not found" };
    const responses = [() => [], (task) => ({ ...task, lastStatus: "PENDING" })];
    transformTask = (task) => responses.shift()?.(task) ?? { ...task, ...stopped };
    await expect(openTestSandbox(settings)).rejects.toThrow(/could not start: CannotPullContainerError: not found/);
    expect(getLastCall("StopTask")).toMatchObject({ cluster: "tsugi" });
  });
});
