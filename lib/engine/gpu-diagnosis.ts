/** The GPUs that the driver reports, and why TensorFlow might not use them. */
import { spawnSync, type SpawnSyncReturns } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";

/** The oldest that runs CUDA 12. */
const OLDEST_DRIVER = 525;
const SMI_TIMEOUT_MS = 20_000;

export interface Gpu {
  name: string;
  driver: string;
  /** NVIDIA's compute capability, such as 8.6. */
  capability: number;
}

export interface DriverReport {
  gpus: Gpu[];
  /** What nvidia-smi said, if it is installed and failed. */
  failure?: string;
}

export function askDriver(env = process.env): DriverReport {
  const query = (fields: string): SpawnSyncReturns<string> =>
    spawnSync("nvidia-smi", [`--query-gpu=${fields}`, "--format=csv,noheader"], {
      env,
      encoding: "utf8",
      timeout: SMI_TIMEOUT_MS,
    });
  const { status, stdout, stderr, error } = query("name,driver_version");
  if ((error as NodeJS.ErrnoException | undefined)?.code === "ENOENT") return { gpus: [] };
  if (status !== 0)
    return { gpus: [], failure: error?.message ?? `${stdout}${stderr}`.trim().split("\n")[0] };
  // Asked apart, since old drivers refuse a query that has this field.
  const capabilities = query("compute_cap").stdout.split("\n");
  const gpus = stdout
    .split("\n")
    .filter(Boolean)
    .map((line, i) => {
      const [name, driver] = line.split(", ");
      return { name, driver, capability: parseFloat(capabilities[i]) };
    });
  return { gpus };
}

/** conda's name for the build of libtensorflow in an environment, such as `cpu_h5de84e6_54`. */
export function tensorflowBuild(prefix: string): string | undefined {
  const folder = join(prefix, "conda-meta");
  return (existsSync(folder) ? readdirSync(folder) : [])
    .map((name) => /^libtensorflow-[\d.]+-(.+)\.json$/.exec(name)?.[1])
    .find(Boolean);
}

/** For a TensorFlow that runs on the CPU: the cause and its cure, or nothing if there is no GPU. */
export function whyUnused(
  { gpus, failure }: DriverReport,
  prefix: string,
  env = process.env,
): string | undefined {
  if (failure !== undefined) return `nvidia-smi fails, so the driver needs mending: ${failure}`;
  if (gpus.length === 0) return undefined;
  const visible = env.CUDA_VISIBLE_DEVICES;
  // CUDA stops reading the list at its first entry that names no device.
  const first = visible?.split(",")[0] ?? "0";
  if (!/^(GPU|MIG)-/.test(first) && !(parseInt(first) in gpus))
    return `CUDA_VISIBLE_DEVICES is "${visible}", which hides every GPU. Unset it.`;
  if (parseInt(gpus[0].driver) < OLDEST_DRIVER)
    return `The driver is version ${gpus[0].driver}; CUDA 12 needs ${OLDEST_DRIVER} or later.`;
  if (tensorflowBuild(prefix)?.startsWith("cpu"))
    return `The environment has the CPU build of libtensorflow. Delete ${dirname(prefix)} and run this again here, so that set-up asks for a CUDA build.`;
  return "TensorFlow could not start CUDA. To see its reason, run this again with TF_CPP_MIN_LOG_LEVEL=0.";
}
