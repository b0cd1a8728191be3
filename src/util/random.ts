import { randomUUID } from "node:crypto";

/** Alphanumeric, so that it is valid in file, container and Pod names. */
export function createRandomId(): string {
  return randomUUID().replaceAll("-", "");
}
