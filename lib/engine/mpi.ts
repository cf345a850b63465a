/** Open MPI's collectives, called through koffi. Neither is loaded until a run has several ranks. */
import { join } from "node:path";
import { LabError, messageOf } from "../base/errors";

/** Outside node_modules, which set-up prunes. A project's own koffi is found from here too. */
const KOFFI_PREFIX = join(__dirname, "..", "..", ".cot-icl", "mpi");
/** Open MPI 3 to 5. */
const LIBRARY = process.platform === "darwin" ? "libmpi.40.dylib" : "libmpi.so.40";
const IN_PLACE = 1;

/** The processes of one job. All of them make the same calls in the same order. */
export interface Ranks {
  rank: number;
  size: number;
  /** Replaces the values with their sums over all ranks. */
  sum(values: Float32Array | Float64Array): void;
  /** Replaces the values with rank 0's. */
  broadcast(values: Float32Array | Float64Array | Uint8Array): void;
  /** A process that exits without this ends the whole job. */
  leave(): void;
}

interface Library {
  func(declaration: string): (...args: unknown[]) => number;
  symbol(name: string): unknown;
}

function loadKoffi(): { load(name: string, options: { global: boolean }): Library } {
  try {
    return require(require.resolve("koffi", { paths: [KOFFI_PREFIX] }));
  } catch (error) {
    throw new LabError(
      `Training on several ranks needs the package koffi: ${messageOf(error).split("\n")[0]}\nInstall it with: npm install --ignore-scripts --prefix "${KOFFI_PREFIX}" koffi@3.5.0`,
    );
  }
}

function loadLibrary(): Library {
  const koffi = loadKoffi();
  try {
    // Open MPI's plug-ins look for its symbols among the global ones.
    return koffi.load(LIBRARY, { global: true });
  } catch (error) {
    throw new LabError(
      `Training on several ranks needs Open MPI: ${messageOf(error)}\nInstall it (on Debian, openmpi-bin), or put the folder of ${LIBRARY} on LD_LIBRARY_PATH.`,
    );
  }
}

/** No call's status is read, since by default MPI ends the job on any error. */
export function startMpi(): Ranks {
  const library = loadLibrary();
  const [world, sum, float, double, byte] = ["comm_world", "op_sum", "float", "double", "byte"].map(
    (name) => library.symbol(`ompi_mpi_${name}`),
  );
  const typeOf = (values: unknown): unknown =>
    values instanceof Float32Array ? float : values instanceof Float64Array ? double : byte;
  const allReduce = library.func("int MPI_Allreduce(intptr_t, void*, int, void*, void*, void*)");
  const broadcast = library.func("int MPI_Bcast(void*, int, void*, int, void*)");
  const ask = (name: string): number => {
    const answer = new Int32Array(1);
    library.func(`int MPI_Comm_${name}(void*, int*)`)(world, answer);
    return answer[0];
  };
  // The others would otherwise wait for this rank for ever.
  const abort = (): number => library.func("int MPI_Abort(void*, int)")(world, 1);

  library.func("int MPI_Init(void*, void*)")(null, null);
  process.on("exit", abort);
  return {
    rank: ask("rank"),
    size: ask("size"),
    sum: (values) => allReduce(IN_PLACE, values, values.length, typeOf(values), sum, world),
    broadcast: (values) => broadcast(values, values.length, typeOf(values), 0, world),
    leave(): void {
      process.off("exit", abort);
      library.func("int MPI_Finalize()")();
    },
  };
}
