import { execFile } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { BARE_IMAGE } from "../support/engines.js";

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "tsugi-swe-bench-images");
const CONDA_IMAGE = "localhost/tsugi-test-conda:1";
const ENVIRONMENT_IMAGE = "localhost/tsugi-test-testbed:1";

/** Instances of SWE-bench Lite, each with a release so near its base commit that all its tests are there. */
export const RELEASES = {
  "django__django-16046": "django==4.1.1",
  "marshmallow-code__marshmallow-1359": "marshmallow==3.0.0",
  "pallets__flask-4045": "flask==2.0.0",
};

const LIBRARIES = `asgiref sqlparse tzdata pytz simplejson blinker click==8.1.3 itsdangerous==2.1.2 jinja2==3.1.2 \
werkzeug==2.3.7 pytest==7.4.4 setuptools==68.2.2 wheel`;

/** SWE-bench's layout: the environment `testbed` under /opt/miniconda3, activated only by root's .bashrc. */
const CONDA_DOCKERFILE = `FROM ${BARE_IMAGE}
COPY miniconda3 /opt/miniconda3`;

const ENVIRONMENT_DOCKERFILE = `FROM ${CONDA_IMAGE}
COPY . /wheels
ENV PATH=/opt/miniconda3/bin:/usr/sbin:/usr/bin:/sbin:/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels
RUN /opt/miniconda3/envs/testbed/bin/python -m pip install -q ${LIBRARIES} \\
 && echo 'source /opt/miniconda3/etc/profile.d/conda.sh && conda activate testbed' >/root/.bashrc`;

/** Like the stock images, it has the fix in its history, and its set-up in a commit after the base. */
const INSTANCE_DOCKERFILE = `FROM ${ENVIRONMENT_IMAGE}
COPY . /source
WORKDIR /testbed
RUN tar -xof /source/*.tar.gz --strip-components=1 && rm -rf *.egg-info src/*.egg-info \\
 && git config --global user.name test && git config --global user.email test@localhost \\
 && git init -q && git add -A && git commit -qm base \\
 && git apply /source/fix.diff && git commit -qam 'The later fix' && git tag later && git reset -q --hard HEAD~ \\
 && /opt/miniconda3/envs/testbed/bin/python -m pip install -q -e . \\
 && git commit -q --allow-empty -am SWE-bench && rm -r /source`;

export async function runProgram(program, args, options) {
  return (await promisify(execFile)(program, args, { maxBuffer: 2 ** 26, ...options })).stdout.trim();
}

/** Returns the cache directory `name`. Calls `populate` on it unless an earlier call completed. */
async function buildCached(name, populate) {
  const directory = join(CACHE, name);
  if (existsSync(`${directory}.done`)) return directory;
  mkdirSync(directory, { recursive: true });
  await populate(directory);
  writeFileSync(`${directory}.done`, "");
  return directory;
}

/** Returns the path of a Python interpreter that has the `swebench` package. */
export async function installOfficialHarness() {
  const directory = await buildCached("harness", async (path) => {
    await runProgram("python3", ["-m", "venv", path]);
    await runProgram(`${path}/bin/pip`, ["install", "-q", "swebench==5.0.2"]);
  });
  return `${directory}/bin/python`;
}

async function fetchConda(directory) {
  for (const [path, ...packages] of [
    ["miniconda3", "conda"],
    ["miniconda3/envs/testbed", "python=3.9", "pip"],
  ]) {
    const prefixFlags = ["-p", join(directory, path), "--relocate-prefix", `/opt/${path}`];
    await runProgram("micromamba", ["create", "-qy", "--no-pyc", "-c", "conda-forge", ...prefixFlags, ...packages]);
  }
}

async function fetchWheels(directory) {
  const wheelFlags = ["--python-version=3.9", "--only-binary=:all:", "-d", directory];
  // pip decides which backports a wheel needs by the Python that it runs on.
  const backports = ["exceptiongroup", "tomli", "typing_extensions"];
  await runProgram("python3", ["-m", "pip", "download", "-q", ...wheelFlags, ...LIBRARIES.split(" "), ...backports]);
}

/** Builds each row's image under its official name, and returns the rows with that image's base commit. */
export async function buildImages(rows, env) {
  const runDocker = (...args) => runProgram("docker", args, { env: { ...env, DOCKER_BUILDKIT: "0" } });
  const buildImage = (name, directory, dockerfile) => {
    writeFileSync(join(directory, "Dockerfile"), dockerfile);
    return runDocker("build", "--network=none", "-t", name, directory);
  };
  await buildImage(CONDA_IMAGE, await buildCached("environment", fetchConda), CONDA_DOCKERFILE);
  await buildImage(ENVIRONMENT_IMAGE, await buildCached("wheels", fetchWheels), ENVIRONMENT_DOCKERFILE);

  const builtRows = [];
  for (const row of rows) {
    const release = RELEASES[row.instance_id];
    const source = ["--no-deps", `--no-binary=${release.split("==")[0]}`, release];
    const directory = await buildCached(release, (path) =>
      runProgram("python3", ["-m", "pip", "download", "-qd", path, ...source]),
    );
    writeFileSync(join(directory, "fix.diff"), row.patch);
    await buildImage(row.image, directory, INSTANCE_DOCKERFILE);
    const baseCommit = await runDocker("run", "--rm", row.image, "git", "rev-parse", "HEAD~");
    builtRows.push({
      ...row,
      base_commit: baseCommit,
      eval_script: row.eval_script.replaceAll(row.base_commit, baseCommit),
    });
  }
  return builtRows;
}
