import { afterEach, expect, test, vi } from "vitest";
import { fetchWithProxy } from "../../src/util/http.ts";
import { createTestModel, sendJson, startServer } from "./helpers.js";

afterEach(() => vi.unstubAllEnvs());

const sendHello = (_, response) => response.end("hello");
const createRedirectHandler = (status, location) => (request, response) =>
  request.url === "/" ? response.writeHead(status, { location }).end() : sendHello(request, response);

test("matches the fetch API and reuses the connection", async () => {
  const { url, requests } = await startServer((request, response) => sendJson(response, 404, { got: request.text }));
  const response = await fetchWithProxy(`${url}/a?b`, {
    method: "PUT",
    body: "é",
    headers: new Headers({ "X-A": "1" }),
  });
  expect(response).toMatchObject({ ok: false, status: 404, statusText: "Not Found", url: `${url}/a?b` });
  expect(response.headers.get("content-type")).toBe("application/json");
  expect(await response.json()).toEqual({ got: "é" });
  await (await fetchWithProxy(new Request(url))).text();
  expect(requests[0]).toMatchObject({ method: "PUT", headers: { "x-a": "1" }, port: requests[1].port });
});

test("accepts a response without a body", async () => {
  const { url } = await startServer((_, response) => response.writeHead(204).end());
  expect(await fetchWithProxy(url)).toMatchObject({ status: 204, body: null });
});

test.each([
  [302, { method: "GET", text: "" }],
  [303, { method: "GET", text: "" }],
  [307, { method: "POST", text: "data" }],
])("follows a %i as %j, with credentials on the same origin", async (status, expected) => {
  const { url, requests } = await startServer(createRedirectHandler(status, "/next"));
  const response = await fetchWithProxy(url, { method: "POST", body: "data", headers: { authorization: "dummy" } });
  expect([response.url, await response.text()]).toEqual([`${url}/next`, "hello"]);
  expect(requests[1]).toMatchObject({ ...expected, headers: { authorization: "dummy" } });
});

test("sends no credentials to another origin", async () => {
  const other = await startServer(sendHello);
  const { url } = await startServer(createRedirectHandler(302, other.url));
  const headers = { authorization: "dummy", "private-token": "dummy", "x-api-key": "dummy", range: "bytes=0-" };
  await fetchWithProxy(url, { headers });
  expect(JSON.stringify(other.requests[0].headers)).not.toContain("dummy");
  expect(other.requests[0].headers.range).toBe("bytes=0-");
});

test("limits a redirect loop, and follows none with redirect: manual", async () => {
  const { url } = await startServer(createRedirectHandler(302, "/"));
  await expect(fetchWithProxy(url)).rejects.toThrow("redirected more than 20 times");
  expect((await fetchWithProxy(url, { redirect: "manual" })).status).toBe(302);
});

test("a truncated or aborted body rejects", async () => {
  const { url, server } = await startServer((_, response) => response.write("half"));
  const controller = new AbortController();
  const aborted = (await fetchWithProxy(url, { signal: controller.signal })).text();
  controller.abort(new Error("Interrupted"));
  await expect(aborted).rejects.toThrow("Interrupted");
  const truncated = (await fetchWithProxy(url)).text();
  server.closeAllConnections();
  await expect(truncated).rejects.toThrow("aborted");
});

async function startProxy(variable, handle) {
  const proxy = await startServer(handle);
  for (const name of ["http_proxy", "https_proxy", "all_proxy", "no_proxy"]) {
    vi.stubEnv(name, undefined).stubEnv(name.toUpperCase(), undefined);
  }
  vi.stubEnv(variable, proxy.url);
  return proxy;
}

test("model calls go through HTTP_PROXY, and loopback requests do not", async () => {
  const choices = [{ message: { content: "Done." }, finish_reason: "stop" }];
  const proxy = await startProxy("HTTP_PROXY", (_, response) => sendJson(response, 200, { choices }));
  expect(await createTestModel({ name: "openai/far", api_base: "http://model.test/v1" }).complete()).toHaveProperty(
    "parts",
  );
  expect(await (await fetchWithProxy((await startServer(sendHello)).url)).text()).toBe("hello");
  expect(proxy.requests.map(({ url }) => url)).toEqual(["http://model.test/v1/chat/completions"]);
});

test("tunnels through HTTPS_PROXY, which sees no credentials", async () => {
  const { server } = await startProxy("HTTPS_PROXY", sendHello);
  const tunnels = [];
  server.on("connect", ({ url, headers }, socket) => {
    tunnels.push([url, headers.authorization]);
    socket.end("HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n");
  });
  expect((await fetchWithProxy("https://forge.test/", { headers: { authorization: "dummy" } })).status).toBe(403);
  expect(tunnels).toEqual([["forge.test:443", undefined]]);
});

test("NO_PROXY exempts a host", async () => {
  const proxy = await startProxy("HTTP_PROXY", sendHello);
  // The IPv4-mapped spelling reaches the test server without counting as loopback.
  const host = "[::ffff:7f00:1]";
  const address = (await startServer(sendHello)).url.replace("127.0.0.1", host);
  await fetchWithProxy(address);
  vi.stubEnv("NO_PROXY", `other.test,${host}:${new URL(address).port}`);
  await fetchWithProxy(address).catch(() => "This machine has no IPv6.");
  expect(proxy.requests).toHaveLength(1);
});

/** Responds to the first request on each connection, and closes the connection on the second. */
function serveOncePerConnection() {
  const usedPorts = new Set();
  return startServer(({ port }, response) => {
    if (usedPorts.has(port)) return response.destroy();
    usedPorts.add(port);
    sendJson(response, 200, { choices: [{ message: { content: "hello" }, finish_reason: "stop" }] });
  });
}

test("a model call reconnects after a closed keep-alive connection without counting a retry", async () => {
  const { url, requests } = await serveOncePerConnection();
  const { complete, notices } = createTestModel({ name: "openai/local", api_base: url, retry: { retries: 0 } });
  await complete();
  expect(await complete()).toMatchObject({ parts: [{ text: "hello" }] });
  expect([requests.length, notices]).toEqual([3, []]);
});

test("a non-idempotent request is not resent", async () => {
  const { url, requests } = await serveOncePerConnection();
  await (await fetchWithProxy(url)).text();
  await expect(fetchWithProxy(url, { method: "POST", body: "a comment" })).rejects.toThrow("socket hang up");
  expect(requests).toHaveLength(2);
});
