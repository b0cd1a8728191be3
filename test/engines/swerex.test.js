import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { createSwerexClient } from "../../src/sandbox/backends/remote/swerex.ts";
import { loadShellScript } from "../../src/sandbox/script.ts";
import { defineConformanceTests } from "../support/conformance.js";
import { defineSharedMachineTests } from "./checks.js";
import { openTestSandbox, POLL_OPTIONS, withEngine } from "./helpers.js";

const getServerUrl = () => `http://127.0.0.1:${process.env.TSUGI_TEST_SWEREX_PORT}`;
const getSettings = () => ({ type: "swerex", host: getServerUrl(), network: true });
const execute = (...command) => createSwerexClient(new URL(getServerUrl()), process.env.SWEREX_AUTH_TOKEN)(command);

/** Forwards every request to the server, but drops the replies for which `shouldDrop` returns true. */
async function startLossyProxy(shouldDrop) {
  let count = 0;
  const proxy = createServer(async (request, response) => {
    const headers = { "content-type": "application/json", "x-api-key": request.headers["x-api-key"] };
    const reply = await fetch(getServerUrl() + request.url, { method: "POST", headers, body: await buffer(request) });
    if (shouldDrop(++count)) response.destroy();
    else response.writeHead(reply.status).end(await reply.text());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close());
  return { ...getSettings(), host: "127.0.0.1", port: proxy.address().port };
}

await withEngine("swerex", () => {
  defineConformanceTests("swerex", getSettings, { isolated: false });
  defineSharedMachineTests(getSettings);

  test("an invalid token is reported", async () => {
    await expect(openTestSandbox({ ...getSettings(), auth_token: "wrong" })).rejects.toThrow(/refused the token/);
  });

  test("a lost reply neither repeats a command nor loses its output", async () => {
    const { getOutput } = await openTestSandbox(await startLossyProxy((count) => count % 3 === 0));
    for (const expected of [1, 2, 3, 4]) expect(await getOutput("echo $((++calls))")).toBe(`${expected}\n`);
  });

  test("an unresponsive server fails the sandbox", async () => {
    let isDown = false;
    const { run } = await openTestSandbox(await startLossyProxy(() => isDown));
    isDown = true;
    await expect(run("true")).rejects.toThrow(/sandbox stopped: The SWE-ReX server at .* failed/);
  });

  test("a relay whose lease expires exits and removes its files", async () => {
    await execute(
      "bash",
      "-c",
      loadShellScript("relay"),
      "relay",
      "silent",
      "open",
      "1",
      "bash",
      "-c",
      "cat; touch ~/ended",
    );
    const listFiles = async () => (await execute("bash", "-c", "ls ~; ls -A $TMPDIR | grep silent")).stdout;
    await expect.poll(listFiles, POLL_OPTIONS).toBe("ended\n");
  });
});
