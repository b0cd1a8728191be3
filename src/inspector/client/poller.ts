/** An exported page embeds its data; a served page fetches it. */
export const isExport = document.getElementById("batch") !== null;

/** Returns a function that resolves with `resource`, or with undefined if it is unchanged since the last call. */
export function createPoller<Value>(resource: string): () => Promise<Value | undefined> {
  let knownVersion = "";
  return async () => {
    const lastVersion = knownVersion;
    knownVersion = "";
    const { version, text } = await (isExport ? readEmbedded(resource) : fetchResource(resource, lastVersion));
    const value = version === lastVersion ? undefined : JSON.parse(text);
    if (value?.error) throw new Error(value.error);
    knownVersion = version;
    return value;
  };
}

function readEmbedded(resource: string) {
  const text = document.getElementById(resource)?.textContent;
  if (!text) throw new Error("There is no such run in this file.");
  return { version: "exported", text };
}

async function fetchResource(resource: string, etag: string) {
  const response = await fetch(resource, { headers: etag ? { "if-none-match": etag } : {} }).catch(() => {
    throw new Error("The inspector has stopped, so this page no longer updates.");
  });
  return { version: response.headers.get("etag") ?? "failed", text: await response.text() };
}
