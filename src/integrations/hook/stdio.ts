import { json } from "node:stream/consumers";
import { getErrorMessage } from "../../util/errors.ts";
import { printError } from "../../util/terminal.ts";
import { type HookEvent, handleHookEvent } from "./handler.ts";

/** Failures exit with code 1, which Claude Code reports without blocking. Exit code 2 would block the edit. */
export async function runHook(args: string[] = []): Promise<void> {
  try {
    if (args.length > 0 || process.stdin.isTTY)
      throw new Error("it takes no arguments, and reads a Claude Code hook event from standard input");
    const response = await handleHookEvent((await json(process.stdin)) as HookEvent);
    if (response) process.stdout.write(`${JSON.stringify(response)}\n`);
  } catch (error) {
    printError(`the hook checked nothing: ${getErrorMessage(error)}`);
    process.exitCode = 1;
  }
}
