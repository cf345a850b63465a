/** Prints each distinct operation and its types, compiled or eager, that using the lab runs. */
import { Args, dagRecovery, evaluate, train, Trainer } from "cot-icl-lab";
import { ATTR, backend } from "../../dist/engine/backend.js";
import { matrixRate } from "../../dist/sweeps/job-costs.js";
import { scratch, TINY, WORDS } from "../helpers.ts";

const operations = new Set();

function noteEagerOperations() {
  const real = backend().binding;
  const typeOf = (id) => {
    const [handle] = real.executeOp("Identity", [], [id], 1);
    real.deleteTensor(handle.id);
    return handle.dtype;
  };
  const executeOp = (op, attrs, ids, count) => {
    const typeAttrs = attrs.filter(({ type }) => type === ATTR.type);
    const types = Object.fromEntries(typeAttrs.map(({ name, value }) => [name, value]));
    // Eager execution infers from these the types that it is not told.
    operations.add(JSON.stringify({ where: "eager", op, types, inputs: ids.map(typeOf) }));
    return real.executeOp(op, attrs, ids, count);
  };
  backend().binding = Object.create(real, { executeOp: { value: executeOp } });
}

function noteCompiledOperations(settings) {
  const { model } = new Trainer(new Args(settings), { settableGradients: true });
  for (const { op, attr } of model.program.nodes) {
    const typeAttrs = Object.entries(attr).filter(([, value]) => "type" in value);
    const types = Object.fromEntries(typeAttrs.map(([name, { type }]) => [name, type]));
    operations.add(JSON.stringify({ where: "compiled", op, types, inputs: [] }));
  }
  model.dispose();
}

noteEagerOperations();
for (const optimizer of ["adamw", "muon"]) {
  const settings = { ...TINY, optimizer, num_key_value_heads: 1, max_grad_norm: 1, n_tasks: 8 };
  for (const precision of ["float32", "bfloat16"])
    noteCompiledOperations({ ...settings, precision });
  const log_analyses = ["subspace_similarity", "attention_precision"];
  const run = await train({ ...settings, compile: false, log_analyses }, { out: scratch() });
  await evaluate(run, { bounds: false, temperature: 1, samples: 2 });
  await dagRecovery(run, { count: 20 });
}
noteCompiledOperations({ ...WORDS, lora_rank: 2 });
matrixRate();
console.log([...operations].join("\n"));
