/** Whether mpirun or srun started this process as one of several, and which GPU is then its own. */
import { LabError } from "../base/errors";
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

/** A rank's entry of CUDA_VISIBLE_DEVICES, which the launcher may have cut down to one already. */
export function ownGpu(localRank: number, visible?: string): string {
  if (visible === undefined) return String(localRank);
  const gpus = visible.split(",");
  return gpus[localRank % gpus.length];
}

/** The job's ranks, if there are several. Call it before TensorFlow loads and takes its GPU. */
export function joinRanks(): Ranks | undefined {
  const launch = launchOf(process.env);
  if (!launch) return undefined;
  process.env.CUDA_VISIBLE_DEVICES = ownGpu(launch.localRank, process.env.CUDA_VISIBLE_DEVICES);
  const ranks = startMpi();
  if (ranks.size === launch.size) return ranks;
  throw new LabError(
    `${launch.size} processes were started, but Open MPI joined ${ranks.size}. Start them with mpirun, or with srun --mpi=pmix.`,
  );
}
