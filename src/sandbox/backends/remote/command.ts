import { UsageError } from "../../../util/errors.ts";
import { BASH, type Backend } from "../../backend.ts";
import { spawnBash } from "../../process.ts";
import { hostEnvironment } from "../toolchains.ts";

const LAUNCHER_VARIABLES = /^(SSH_AUTH_SOCK|KRB5CCNAME|XDG_RUNTIME_DIR|SLURM_(?!JWT).*|APPTAINER.*|SINGULARITY.*)$/;

/** Runs `env.deployment.command`, such as `ssh box`, with bash and its arguments appended. */
export const startCommand: Backend = async ({ deployment: { command: line, image } }) => {
  if (!line?.trim()) throw new UsageError('The command sandbox needs env.deployment.command, such as "ssh box".');
  const referenced = new Set(line.match(/(?<=\$\{?)\w+/g));
  if (image && !referenced.has("TSUGI_IMAGE")) {
    throw new UsageError(`This task needs the image ${image}, but env.deployment.command does not use $TSUGI_IMAGE.`);
  }
  // srun and Apptainer forward their entire environment, so it holds no variable that the command does not need.
  const forwarded = Object.entries(process.env).filter(
    ([name]) => referenced.has(name) || LAUNCHER_VARIABLES.test(name),
  );
  const env = { ...hostEnvironment(), ...Object.fromEntries(forwarded), TSUGI_IMAGE: image ?? "" };
  const launchScript = `cd "$0" && ${line.trim()} "$@"`;
  return { stream: spawnBash(["/bin/sh", "-c", launchScript, process.cwd(), ...BASH], env), shared: true };
};
