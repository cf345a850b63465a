/** Whether mpirun or srun started this process as one of several, and which GPU is then its own. */
import { LabError } from "../base/errors";
import { hashOf } from "../files/hash";
import { askDriver, keepOneGpu, visibleGpus } from "./gpus";
import { tensorflowBuild } from "./installation";
import { startMpi, type Ranks } from "./mpi";

interface Launch {
  size: number;
  /** The rank among those on this machine. */
  localRank: number;
}

export function launchOf(env: NodeJS.ProcessEnv): Launch | undefined {
  // Not SLURM_NTASKS, which a batch script has too, although it is a single process.
  const size = Number(env.OMPI_COMM_WORLD_SIZE ?? env.SLURM_STEP_NUM_TASKS ?? 1);
  const localRank = Number(env.OMPI_COMM_WORLD_LOCAL_RANK ?? env.SLURM_LOCALID ?? 0);
  return size > 1 ? { size, localRank } : undefined;
}

/** The ranks compare their GPUs, since a launcher may hide from each rank those of the others. */
export function checkOneGpuEach(ranks: Pick<Ranks, "rank" | "size" | "sum">, uuid?: string): void {
  const gpus = new Float64Array(ranks.size);
  if (uuid) gpus[ranks.rank] = parseInt(hashOf(uuid).slice(0, 12), 16);
  ranks.sum(gpus);
  const taken = gpus.filter(Boolean);
  const count = new Set(taken).size;
  if (count < taken.length)
    throw new LabError(
      `${taken.length} ranks were started on ${count} GPU(s). Start one rank for each GPU.`,
    );
}

/** The job's ranks, if there are several. Call it before TensorFlow loads and takes its GPU. */
export function joinRanks(): Ranks | undefined {
  const launch = launchOf(process.env);
  if (!launch) return undefined;
  const { hasCuda } = tensorflowBuild();
  if (hasCuda) keepOneGpu(launch.localRank);
  const ranks = startMpi();
  if (hasCuda) checkOneGpuEach(ranks, visibleGpus(askDriver())[0]?.uuid);
  if (ranks.size === launch.size) return ranks;
  throw new LabError(
    `${launch.size} processes were started, but Open MPI joined ${ranks.size}. Start them with mpirun, or with srun --mpi=pmix.`,
  );
}
