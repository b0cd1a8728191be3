import fc from "fast-check";
import { expect, test } from "vitest";
import { createFrameReader } from "../../src/sandbox/protocol/frame.ts";

const NONCE = "<abcdefgh>";

function parseInChunks(bytes, sizes, maxBytes) {
  const readFrame = createFrameReader(NONCE, maxBytes);
  for (let offset = 0, index = 0; offset < bytes.length; index++) {
    const size = sizes[index % sizes.length];
    const frame = readFrame(bytes.subarray(offset, offset + size));
    if (frame) return frame;
    offset += size;
  }
}

const noncePrefixes = fc.array(fc.constantFrom("<abcdefg", "<", "h>x", "\0", "\n", "0 ", "\xff"), { maxLength: 40 });
const stdoutBytes = noncePrefixes
  .map((parts) => Buffer.from(parts.join(""), "latin1"))
  .filter((bytes) => !bytes.includes(NONCE));
const chunkSizes = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 });

test("a frame parses identically for any chunking, and is truncated to maxBytes", () => {
  const property = fc.property(stdoutBytes, fc.nat(255), chunkSizes, fc.nat(200), (stdout, status, sizes, limit) => {
    const bytes = Buffer.concat([stdout, Buffer.from(`${NONCE}${status} error${NONCE}trailing`)]);
    const expected = { status, stdout: stdout.subarray(0, limit), truncated: stdout.length > limit, stderr: "error" };
    expect(parseInChunks(bytes, sizes, limit)).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([`${NONCE}no status${NONCE}`, `${NONCE}0 ${"padding".repeat(5000)}`])(
  "a malformed frame is an error",
  (text) => {
    expect(() => parseInChunks(Buffer.from(text), [1000], 100)).toThrow(/malformed/);
  },
);
