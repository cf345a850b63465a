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
    assert.throws(() => checkOneGpuEach(2, 2, 2), /more ranks than its 2 GPU/);
    assert.throws(() => checkOneGpuEach(1, 1, 1), /more ranks than its 1 GPU/);
    checkOneGpuEach(1, 2, 4);
    checkOneGpuEach(3, 1, 4);
    checkOneGpuEach(3, 0, 0);
  });
});
