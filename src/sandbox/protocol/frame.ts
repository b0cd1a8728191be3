import { SandboxError } from "../backend.ts";

export interface Frame {
  status: number;
  stdout: Buffer;
  /** True if the output exceeded `maxBytes`. */
  truncated: boolean;
  /** Only sent when `status` is not 0. */
  stderr: string;
}

const MAX_TRAILER_BYTES = 8192;

/** The returned function consumes the untrusted chunks of a reply, and returns the frame once it is complete. */
export function createFrameReader(nonce: string, maxBytes: number): (chunk: Buffer) => Frame | undefined {
  const stdoutChunks: Buffer[] = [];
  let totalBytes = 0;
  let pending: Buffer = Buffer.alloc(0);

  function consumeOutput(length: number): void {
    if (totalBytes < maxBytes) stdoutChunks.push(pending.subarray(0, Math.min(length, maxBytes - totalBytes)));
    totalBytes += length;
    pending = pending.subarray(length);
  }

  return (chunk) => {
    pending = Buffer.concat([pending, chunk]);
    const start = pending.indexOf(nonce);
    // The last few bytes may be the beginning of the nonce.
    consumeOutput(start >= 0 ? start : Math.max(0, pending.length - nonce.length));
    if (start < 0) return undefined;

    const end = pending.indexOf(nonce, nonce.length);
    if (end < 0 && pending.length <= MAX_TRAILER_BYTES) return undefined;
    const [, status, stderr = ""] = /^(\d{1,3}) (.*)$/s.exec(pending.toString("utf8", nonce.length, end)) ?? [];
    if (status === undefined) throw new SandboxError("The sandbox sent a malformed reply.");
    return {
      status: Number(status),
      stdout: Buffer.concat(stdoutChunks),
      truncated: totalBytes > maxBytes,
      stderr: stderr.trim(),
    };
  };
}
