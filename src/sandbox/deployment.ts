import * as z from "zod";

export const SANDBOX_TYPES = [
  "auto",
  "bwrap",
  "seatbelt",
  "docker",
  "podman",
  "kubernetes",
  "swerex",
  "modal",
  "fargate",
  "command",
  "none",
] as const;

const positiveNumber = z.number().positive();
const positiveInteger = z.int().positive();

/** The `env.deployment` section of the configuration. */
export const deploymentSchema = z.strictObject({
  type: z.enum(SANDBOX_TYPES).default("auto"),
  image: z.string().nullish(),
  network: z.boolean().default(false),
  startup_timeout: positiveNumber.default(180),
  pull: z.enum(["missing", "never", "always"]).default("missing"),
  platform: z.string().nullish(),
  docker_args: z.array(z.string()).default([]),

  // Unset means the default, where the backend can enforce one. `null` means no limit.
  memory_mib: z.int().min(16).nullish(),
  max_processes: z.int().min(16).nullish(),
  cpus: positiveNumber.nullish(),

  // Provisioned backends: kubernetes, modal and fargate
  reserved_memory_mib: positiveInteger.default(512),
  reserved_cpus: positiveNumber.default(0.25),
  provision_timeout: positiveInteger.default(1800),
  deployment_timeout: positiveInteger.default(6 * 3600),

  // kubernetes
  context: z.string().nullish(),
  namespace: z.string().nullish(),
  pod_spec: z.record(z.string(), z.unknown()).default({}),

  // swerex
  host: z.string().default("127.0.0.1"),
  port: positiveInteger.max(65535).nullish(),
  /** A token or `$VARIABLE`. */
  auth_token: z.string().default("$SWEREX_AUTH_TOKEN"),

  // modal
  registry_secret: z.string().nullish(),
  modal_sandbox_kwargs: z
    .strictObject({
      cpu: positiveNumber,
      memory: positiveInteger,
      gpu: z.string(),
      cloud: z.string(),
      region: z.union([z.string(), z.array(z.string())]),
    })
    .partial()
    .default({}),

  // fargate
  cluster_name: z.string().default("tsugi"),
  subnet: z.string().nullish(),
  client_cidr: z.cidrv4().nullish(),
  execution_role_arn: z.string().nullish(),
  fargate_args: z
    .strictObject({ vcpus: z.coerce.number(), memory: z.coerce.number(), ephemeral_storage: z.coerce.number() })
    .partial()
    .default({}),

  // command
  command: z.string().nullish(),
});

export type Deployment = z.infer<typeof deploymentSchema>;
export type BackendName = Exclude<Deployment["type"], "auto">;
