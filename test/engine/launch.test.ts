import assert from "node:assert/strict";
import { checkOneGpuEach, launchOf } from "../../dist/engine/launch.js";

describe("a launched process", () => {
  it("is a rank only if mpirun or srun started several", () => {
    const arrayTask = { SLURM_NTASKS: "4", SLURM_ARRAY_TASK_ID: "2", SLURM_LOCALID: "0" };
    assert.equal(launchOf({}), undefined);
    assert.equal(launchOf(arrayTask), undefined);
    assert.equal(launchOf({ ...arrayTask, SLURM_STEP_NUM_TASKS: "1" }), undefined);

    const srun = { SLURM_STEP_NUM_TASKS: "4", SLURM_LOCALID: "1" };
    assert.deepEqual(launchOf(srun), { size: 4, localRank: 1 });
    // Inside an allocation, mpirun starts its own daemons with srun.
    const mpirun = { ...srun, OMPI_COMM_WORLD_SIZE: "8", OMPI_COMM_WORLD_LOCAL_RANK: "3" };
    assert.deepEqual(launchOf(mpirun), { size: 8, localRank: 3 });
  });

  it("is refused if it would share a GPU with another rank", () => {
    // Each rank adds its own entry to those of the ranks before it, so the last sees them all.
    const start = (uuids) => {
      const total = new Float64Array(uuids.length);
      const sum = (values) => values.forEach((value, i) => (values[i] = total[i] += value));
      uuids.forEach((uuid, rank) => checkOneGpuEach({ rank, size: uuids.length, sum }, uuid));
    };
    assert.throws(() => start(["GPU-a", "GPU-b", "GPU-a"]), /3 ranks were started on 2 GPU/);
    assert.throws(() => start(["GPU-c", "GPU-c"]), /2 ranks were started on 1 GPU/);
    start(["GPU-a", "GPU-b"]);
    start([undefined, undefined]);
  });
});
