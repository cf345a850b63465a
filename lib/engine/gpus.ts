/** The GPUs that the driver reports, and which of them this process may use. */
import { spawnSync, type SpawnSyncReturns } from "node:child_process";

const SMI_TIMEOUT_MS = 20_000;

export interface Gpu {
  /** What CUDA_VISIBLE_DEVICES calls it, whatever order CUDA puts the GPUs in. */
  uuid: string;
  name: string;
  mebibytes: number;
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
  const { status, stdout, stderr, error } = query("name,driver_version,uuid,memory.total");
  if ((error as NodeJS.ErrnoException | undefined)?.code === "ENOENT") return { gpus: [] };
  if (status !== 0)
    return { gpus: [], failure: error?.message ?? `${stdout}${stderr}`.trim().split("\n")[0] };
  // Asked apart, since old drivers refuse a query that has this field.
  const capabilities = query("compute_cap").stdout.split("\n");
  const gpus = stdout
    .split("\n")
    .filter(Boolean)
    .map((line, i) => {
      const [name, driver, uuid, memory] = line.split(", ");
      return {
        uuid,
        name,
        driver,
        mebibytes: parseFloat(memory),
        capability: parseFloat(capabilities[i]),
      };
    });
  return { gpus };
}

/** The GPUs that CUDA_VISIBLE_DEVICES leaves, in its order. */
export function visibleGpus(
  { gpus }: DriverReport,
  visible = process.env.CUDA_VISIBLE_DEVICES,
): Gpu[] {
  if (visible === undefined) return gpus;
  const named = visible
    .split(",")
    .map((name) =>
      /^GPU-/.test(name) ? gpus.find(({ uuid }) => uuid.startsWith(name)) : gpus[parseInt(name)],
    );
  // CUDA stops reading the list at its first entry that names no device.
  const end = named.indexOf(undefined);
  return named.slice(0, end < 0 ? undefined : end) as Gpu[];
}

/** What CUDA_VISIBLE_DEVICES was before this process kept one GPU for itself. */
let offered: { list?: string } | undefined;

/** The names, for CUDA_VISIBLE_DEVICES, of the GPUs that this job was given. */
export function offeredGpus(): string[] {
  const { list } = offered ?? { list: process.env.CUDA_VISIBLE_DEVICES };
  return list === undefined
    ? askDriver().gpus.map(({ uuid }) => uuid)
    : list.split(",").filter(Boolean);
}

/**
 * Hides all GPUs but one, before TensorFlow loads. tfjs-node copies tensors to the last GPU that it
 * sees, while a graph runs on the first.
 */
export function keepOneGpu(place = 0): void {
  if (offered) return;
  offered = { list: process.env.CUDA_VISIBLE_DEVICES };
  const gpus = offeredGpus();
  if (gpus.length > 0) process.env.CUDA_VISIBLE_DEVICES = gpus[place % gpus.length];
}
