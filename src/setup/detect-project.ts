import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import * as z from "zod";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { readUserText } from "../util/files.ts";

/** A project's commands. Only `setup` runs with network access. */
interface ProjectCommands {
  /** The file that identified the project type. */
  manifest: string;
  setup: string[];
  /** Pathspecs of the files that determine what `setup` installs. Undefined if it may also build the sources. */
  inputs?: string[];
  test?: string;
  lint?: string;
}

interface ProjectFiles {
  has(name: string): boolean;
  findFirst(...names: string[]): string | undefined;
  readText(name: string): string;
  readData<T>(name: string, parse: (text: string) => unknown, schema: z.ZodType<T>): T;
  names: string[];
}

type Detector = (files: ProjectFiles) => ProjectCommands | undefined;

const NODE_INPUTS = ["package.json", "*-lock.*", "*.lock*", "npm-shrinkwrap.json", ".npmrc", ".yarnrc*"];
const tableSchema = z.record(z.string(), z.unknown()).default({});

/** Returns undefined if `root` has no manifest of a known project type. */
export function detectProject(root: string): ProjectCommands | undefined {
  const files = openProjectFiles(root);
  const candidates = DETECTORS.flatMap((detect) => detect(files) ?? []);
  // A package.json or pyproject.toml often holds only the tooling of a project in another language.
  return candidates.find(({ test }) => test) ?? candidates[0];
}

function detectNode(files: ProjectFiles): ProjectCommands | undefined {
  if (!files.has("package.json")) return undefined;
  const schema = z.object({
    scripts: tableSchema,
    packageManager: z.string().default(""),
    workspaces: z.unknown().optional(),
  });
  const { scripts, packageManager, workspaces } = files.readData("package.json", JSON.parse, schema);
  const usesManager = (name: string, ...lockFiles: string[]) =>
    packageManager.startsWith(`${name}@`) || files.findFirst(...lockFiles);
  const [runner, install] = usesManager("pnpm", "pnpm-lock.yaml")
    ? ["npm", `npx --yes ${packageManager.match(/^pnpm@[\d.]+/)?.[0] ?? "pnpm"} install`]
    : usesManager("yarn", "yarn.lock")
      ? ["yarn", "yarn install"]
      : usesManager("bun", "bun.lock", "bun.lockb")
        ? ["bun", "bun install"]
        : ["npm", files.findFirst("package-lock.json", "npm-shrinkwrap.json") ? "npm ci" : "npm install"];
  const getScript = (name: string) =>
    typeof scripts[name] === "string" && !scripts[name].includes("no test specified")
      ? `${runner} run ${name}`
      : undefined;
  const buildsSources =
    workspaces ||
    files.findFirst("pnpm-workspace.yaml", "binding.gyp") ||
    Object.keys(scripts).some((name) => /install$|^prepare$/.test(name));
  const inputs = buildsSources ? undefined : NODE_INPUTS;
  return { manifest: "package.json", setup: [install], inputs, test: getScript("test"), lint: getScript("lint") };
}

function detectPython(files: ProjectFiles): ProjectCommands | undefined {
  const manifest = files.findFirst("pyproject.toml", "setup.py", "requirements.txt");
  if (!manifest) return undefined;
  const schema = z.object({
    project: z.object({ "optional-dependencies": tableSchema }).optional(),
    "build-system": z.unknown().optional(),
    "dependency-groups": tableSchema,
    tool: tableSchema,
  });
  const config = files.has("pyproject.toml") ? files.readData("pyproject.toml", parseToml, schema) : schema.parse({});
  const findTestGroup = (groups: object = {}) => ["test", "tests", "testing", "dev"].find((name) => name in groups);
  const extra = findTestGroup(config.project?.["optional-dependencies"]);
  const group = findTestGroup(config["dependency-groups"]);
  const isPackage = Boolean(config.project || config["build-system"]) || files.has("setup.py");
  const requirementFiles = files.names.filter((name) =>
    /^((dev|test)[-_])?requirements([-_](dev|tests?))?\.txt$/.test(name),
  );
  if (!isPackage && requirementFiles.length === 0) return undefined;

  const usesRuff = "ruff" in config.tool || files.findFirst("ruff.toml", ".ruff.toml");
  const pipArguments = [
    ...(isPackage ? [extra ? `-e '.[${extra}]'` : "-e ."] : []),
    ...(group ? [`--group ${group}`] : []),
    ...requirementFiles.map((name) => `-r ${name}`),
    usesRuff ? "pytest ruff" : "pytest",
  ];
  return {
    manifest,
    setup: [
      "python3 -m venv .venv",
      ...(group ? [".venv/bin/pip install --quiet 'pip>=25.1'"] : []),
      `.venv/bin/pip install --quiet ${pipArguments.join(" ")}`,
    ],
    inputs: isPackage ? undefined : ["*requirements*.txt", "pyproject.toml"],
    test: files.has("manage.py") ? ".venv/bin/python manage.py test" : ".venv/bin/python -m pytest",
    lint: usesRuff ? ".venv/bin/ruff check --no-fix --output-format concise ." : undefined,
  };
}

function createDetector(
  manifests: string[],
  getCommands: (files: ProjectFiles) => Omit<ProjectCommands, "manifest">,
): Detector {
  return (files) => {
    const manifest = files.findFirst(...manifests);
    return manifest ? { manifest, ...getCommands(files) } : undefined;
  };
}

/** In order of precedence. */
const DETECTORS: Detector[] = [
  detectPython,
  createDetector(["Cargo.toml"], () => ({
    setup: ["cargo fetch"],
    inputs: ["*Cargo.toml", "Cargo.lock"],
    test: "cargo test --offline --no-fail-fast",
  })),
  createDetector(["go.mod"], () => ({
    setup: ["go mod download"],
    inputs: ["*go.mod", "*go.sum"],
    test: "go test ./...",
    lint: "go vet ./...",
  })),
  createDetector(["pom.xml"], ({ has }) => {
    const mvn = has("mvnw") ? "./mvnw" : "mvn";
    // Maven downloads its test plugins only when it runs the tests.
    return { setup: [`${mvn} -B -q test -Dmaven.test.failure.ignore`], test: `${mvn} -B --offline test` };
  }),
  createDetector(["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"], ({ has }) => {
    const command = `${has("gradlew") ? "./gradlew" : "gradle"} --no-daemon`;
    return { setup: [`${command} test || true`], test: `${command} --offline test` };
  }),
  createDetector(["Gemfile"], ({ findFirst, has }) => ({
    setup: ["bundle config set --local path vendor/bundle", "bundle install"],
    inputs: ["Gemfile*", "*.gemspec"],
    test: findFirst(".rspec", "spec") ? "bundle exec rspec" : has("Rakefile") ? "bundle exec rake test" : undefined,
  })),
  createDetector(["composer.json"], ({ findFirst }) => ({
    setup: ["composer install --no-interaction"],
    test: findFirst("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml") && "vendor/bin/phpunit",
  })),
  ({ names }) => {
    const manifest = names.find((name) => /^[\w.-]+\.(slnx?|csproj|fsproj)$/.test(name));
    return manifest ? { manifest, setup: ["dotnet restore"], test: "dotnet test --no-restore" } : undefined;
  },
  detectNode,
  createDetector(["CMakeLists.txt"], () => ({
    setup: ["cmake -S . -B build"],
    test: "cmake --build build && ctest --test-dir build --output-on-failure",
  })),
  createDetector(["Makefile"], ({ readText }) => {
    const findTarget = (name: string) =>
      new RegExp(`^${name} *:(?!=)`, "m").test(readText("Makefile")) ? `make ${name}` : undefined;
    return { setup: [], test: findTarget("test") ?? findTarget("check"), lint: findTarget("lint") };
  }),
];

function openProjectFiles(root: string): ProjectFiles {
  const has = (name: string) => existsSync(join(root, name));
  const readText = (name: string) => readUserText(join(root, name), "project file");
  return {
    has,
    readText,
    names: readdirSync(root).sort(),
    findFirst: (...names) => names.find(has),
    readData(name, parse, schema) {
      const content = readText(name);
      try {
        return schema.parse(parse(content));
      } catch (error) {
        const reason = error instanceof z.ZodError ? z.prettifyError(error) : getErrorMessage(error);
        throw new UsageError(`Cannot parse ${join(root, name)}: ${reason}`);
      }
    },
  };
}
