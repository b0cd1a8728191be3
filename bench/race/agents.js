import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { installMini, installPi } from "./install.js";

// Each agent defines its launch command, and the tool call for each kind of step.

const TASK = "Follow the script.";
const bash = (command) => ({ tool: "bash", args: { command } });

const tsugi = {
  launch: ({ url, home, extraFlags }) => ({
    command: [
      ...[process.execPath, fileURLToPath(new URL("../../dist/cli.js", import.meta.url)), "run", "--issue", TASK],
      ...[
        "--model",
        "openai/scripted",
        "--api-base",
        url,
        "--output-dir",
        join(home, "out"),
        "--sandbox",
        "bwrap",
        ...extraFlags,
      ],
    ],
  }),
  shell: ({ command }) => bash(command),
  view: ({ path, line }) => ({ tool: "read", args: { paths: [`${path}:${line}-${line + 99}`] } }),
  search: ({ term }) => bash(`rg -nF ${term} | head -100`),
  edit: ({ path, from, to }) => ({ tool: "replace", args: { edits: [{ path, old_text: from, new_text: to }] } }),
  end: { tool: "submit" },
};

const windowed = {
  ...tsugi,
  launch: (options) => tsugi.launch({ ...options, extraFlags: ["--config", "windowed", ...options.extraFlags] }),
  view: ({ path, line }) => ({ tool: "open", args: { path, line_number: line } }),
  search: ({ term }) => ({ tool: "search_dir", args: { search_term: term } }),
  edit: ({ path, from, to }) => ({ tool: "replace", args: { path, old_text: from, new_text: to } }),
};

/** Runs with an empty compile cache. */
const firstRun = {
  ...tsugi,
  launch: (options) => ({ ...tsugi.launch(options), env: { XDG_CACHE_HOME: options.home } }),
};

const library = {
  ...tsugi,
  launch({ url, home }) {
    const options = {
      issue: TASK,
      model: "openai/scripted",
      apiBase: url,
      outputDir: join(home, "out"),
      sandbox: "bwrap",
    };
    const entry = new URL("../../dist/index.js", import.meta.url);
    return {
      command: [process.execPath, "-e", `import("${entry}").then(({ run }) => run(${JSON.stringify(options)}))`],
    };
  },
};

const pi = {
  launch({ url, home }) {
    const loopback = {
      baseUrl: url,
      api: "openai-completions",
      apiKey: "none",
      models: [{ id: "scripted", contextWindow: 1e6 }],
    };
    writeFileSync(join(home, "models.json"), JSON.stringify({ providers: { loopback } }));
    // Uses the same ripgrep binary as Tsugi.
    const ripgrep = createRequire(import.meta.url).resolve(
      `@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`,
    );
    return {
      command: [
        ...installPi(),
        "--offline",
        "--provider",
        "loopback",
        "--model",
        "scripted",
        "--tools",
        "read,bash,edit,grep",
        "--print",
        TASK,
      ],
      env: { PI_CODING_AGENT_DIR: home, PATH: `${dirname(ripgrep)}:${process.env.PATH}` },
    };
  },
  shell: ({ command }) => bash(command),
  view: ({ path, line }) => ({ tool: "read", args: { path, offset: line, limit: 100 } }),
  search: ({ term }) => ({ tool: "grep", args: { pattern: term, literal: true } }),
  edit: ({ path, from, to }) => ({ tool: "edit", args: { path, edits: [{ oldText: from, newText: to }] } }),
  end: { text: "Done." },
};

const mini = {
  launch: ({ url, home }) => ({
    command: [
      join(installMini(), "mini"),
      ...["-c", "mini.yaml", "-c", "model.context_window=1000000"],
      "-m",
      "openai/scripted",
      "-t",
      TASK,
      "-y",
      "--exit-immediately",
      "-o",
      join(home, "run.json"),
    ],
    env: {
      OPENAI_API_BASE: url,
      OPENAI_API_KEY: "none",
      LITELLM_LOCAL_MODEL_COST_MAP: "True",
      MSWEA_CONFIGURED: "1",
      MSWEA_COST_TRACKING: "ignore_errors",
      MSWEA_GLOBAL_CONFIG_DIR: home,
    },
  }),
  shell: ({ command }) => bash(command),
  view: ({ path, line }) => bash(`nl -ba ${path} | sed -n '${line},${line + 99}p'`),
  search: ({ term }) => bash(`grep -rnFI --exclude-dir=.git ${term} . | head -100`),
  edit: ({ path, line, to }) => bash(`sed -i '${line}s/.*/${to}/' ${path}`),
  end: bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
};

export const AGENTS = { tsugi, windowed, "first-run": firstRun, library, pi, "mini-swe-agent": mini };
