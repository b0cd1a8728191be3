import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createServer } from "node:http2";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import protobuf from "protobufjs";

// A loopback fake of Modal's gRPC service, for use with the real SDK. Its sandboxes are local processes.
// Messages are objects keyed by the field numbers of Modal's published protocol.

function encodeMessage(fields) {
  const writer = protobuf.Writer.create();
  for (const [number, value] of Object.entries(fields)) {
    if (typeof value === "number") writer.uint32(number << 3).uint64(value);
    else
      writer.uint32((number << 3) | 2).bytes(value.constructor === Object ? encodeMessage(value) : Buffer.from(value));
  }
  return writer.finish();
}

/** Every field is a list, of numbers or of buffers. */
function decodeMessage(bytes) {
  const reader = protobuf.Reader.create(bytes);
  const fields = {};
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    fields[tag >> 3] ??= [];
    fields[tag >> 3].push((tag & 7) === 0 ? Number(reader.uint64()) : reader.bytes());
  }
  return fields;
}

const toStrings = (field = []) => field.map(String);

function decodeNetworkAccess(bytes) {
  const access = decodeMessage(bytes);
  return {
    type: ["open", "blocked", "allowlist"][access[1][0] - 1],
    allowed: [...toStrings(access[2]), ...toStrings(access[3])],
  };
}

export async function startModal() {
  const state = { images: [], sandboxes: [] };
  const executions = new Map();
  const token = `e30.${Buffer.from(JSON.stringify({ exp: 2 ** 32 })).toString("base64url")}.x`;
  const getSandbox = (request) => state.sandboxes[String(request[1][0]).split("-")[1]];
  const getExecution = (request) => executions.get(String(request[2][0]));

  function spawnProcess(sandbox, [name, ...args]) {
    const child = spawn(name, args, {
      cwd: sandbox.home,
      env: { PATH: "/usr/bin:/bin", HOME: sandbox.home, TMPDIR: sandbox.home },
    });
    child.stdin.on("error", () => {});
    return Object.assign(child, { exited: once(child, "exit") });
  }

  const methods = {
    AuthTokenGet: () => ({ 1: token }),
    AppGetOrCreate: () => ({ 1: "ap-1" }),
    EnvironmentGetOrCreate: () => ({ 1: "en-1", 2: { 1: "main", 2: { 1: "2025.06" } } }),
    async ImageGetOrCreate(request) {
      const commands = toStrings(decodeMessage(request[2][0])[6]);
      state.images.push(...commands);
      if (commands[0].includes("endless")) await new Promise(() => {});
      const result = commands[0].includes("absent") ? { 1: 2, 2: "no such image" } : { 1: 1 };
      return { 1: `im-${state.images.length}`, 2: result };
    },
    SandboxCreateV2(request) {
      const definition = decodeMessage(request[2][0]);
      const resources = decodeMessage(definition[5][0]);
      const sandbox = {
        home: mkdtempSync(join(tmpdir(), "test-")),
        seconds: definition[7][0],
        memory: [resources[2]?.[0], resources[5]?.[0]],
        milliCpus: [resources[3]?.[0], resources[7]?.[0]],
        network: decodeNetworkAccess(definition[22][0]),
        executions: [],
      };
      sandbox.main = spawnProcess(sandbox, toStrings(definition[1]));
      const id = state.sandboxes.push(sandbox) - 1;
      return { 1: `sb-${id}`, 3: `ta-${id}`, 5: { 1: token, 2: `https://127.0.0.1:${port}` } };
    },
    SandboxTerminateV2(request) {
      getSandbox(request).terminated = true;
      return {};
    },
    TaskSetNetworkAccess(request) {
      getSandbox(request).network = decodeNetworkAccess(request[2][0]);
      return {};
    },
    TaskExecStart(request) {
      const child = spawnProcess(getSandbox(request), toStrings(request[3]));
      executions.set(String(request[2][0]), child);
      getSandbox(request).executions.push(child);
      return {};
    },
    TaskExecStdinWrite(request) {
      getExecution(request).stdin[request[5]?.[0] ? "end" : "write"](request[4]?.[0]);
      return {};
    },
    async TaskExecStdioRead(request, send) {
      for await (const data of getExecution(request)[request[4]?.[0] ? "stderr" : "stdout"]) send({ 1: data });
    },
    TaskExecWait: async (request) => ({ 1: (await getExecution(request).exited)[0] ?? 137 }),
  };

  const sessions = [];
  const server = createServer().on("session", (session) => sessions.push(session));
  server.on("stream", async (stream, headers) => {
    const name = headers[":path"].split("/").pop();
    let trailers = { "grpc-status": 0 };
    const send = (message) => {
      const body = encodeMessage(message);
      const prefix = Buffer.alloc(5);
      prefix.writeUInt32BE(body.length, 1);
      stream.write(Buffer.concat([prefix, body]));
    };
    stream.on("error", () => {}).on("wantTrailers", () => stream.sendTrailers(trailers));
    stream.respond({ ":status": 200, "content-type": "application/grpc" }, { waitForTrailers: true });
    try {
      const request = decodeMessage((await buffer(stream.iterator({ destroyOnReturn: false }))).subarray(5));
      const reply = await methods[name](request, send);
      if (reply) send(reply);
    } catch (error) {
      trailers = { "grpc-status": 12, "grpc-message": encodeURIComponent(`${name}: ${error.message}`) };
    }
    stream.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();

  return {
    ...state,
    env: {
      MODAL_SERVER_URL: `http://127.0.0.1:${port}`,
      MODAL_TOKEN_ID: "ak-testing",
      MODAL_TOKEN_SECRET: "as-testing",
      MODAL_CONFIG_PATH: "/dev/null",
      MODAL_LOGLEVEL: "ERROR",
    },
    async stop() {
      for (const session of sessions) session.destroy();
      server.close();
      for (const { main, home } of state.sandboxes) {
        main.kill("SIGKILL");
        // An orphaned job may still write its state. Unlike `rmSync`, `rm` lists the directory again on each retry.
        await rm(home, { recursive: true, force: true, maxRetries: 10 });
      }
    },
  };
}
