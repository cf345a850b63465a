/** Whether mpirun or srun started this process as one of several, and which GPU is then its own. */
import { LabError } from "../base/errors";
import { askDriver, keepOneGpu, offeredGpus } from "./gpus";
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

/** A launcher may hand each rank one GPU and hide the rest. */
export function checkOneGpuEach(localRank: number, offered: number, installed: number): void {
  const isAssigned = offered === 1 && installed > localRank;
  if (offered === 0 || localRank < offered || isAssigned) return;
  throw new LabError(
    `This machine was given more ranks than its ${offered} GPU(s). Start one rank for each GPU.`,
  );
}

/** The job's ranks, if there are several. Call it before TensorFlow loads and takes its GPU. */
export function joinRanks(): Ranks | undefined {
  const launch = launchOf(process.env);
  if (!launch) return undefined;
  if (tensorflowBuild().hasCuda) {
    const installed = process.env.SLURM_STEP_GPUS ? Infinity : askDriver().gpus.length;
    checkOneGpuEach(launch.localRank, offeredGpus().length, installed);
    keepOneGpu(launch.localRank);
  }
  const ranks = startMpi();
  if (ranks.size === launch.size) return ranks;
  throw new LabError(
    `${launch.size} processes were started, but Open MPI joined ${ranks.size}. Start them with mpirun, or with srun --mpi=pmix.`,
  );
}
