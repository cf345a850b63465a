/** `npm run bench`: us against PyTorch with transformers. docs/performance.md gives the method. */
import { parseArgs } from "node:util";
import { INTERVENTIONS } from "./interventions.ts";
import { BENCHMARKS } from "./jobs.ts";
import { memoryRows } from "./memory.ts";
import { PRETRAINED_BENCHMARKS } from "./pretrained.ts";
import { SCALING } from "./scaling.ts";

const { values: options } = parseArgs({
  options: {
    json: { type: "boolean" },
    full: { type: "boolean" },
    ranks: { type: "boolean" },
    memory: { type: "boolean" },
    only: { type: "string" },
  },
});

const rounded = (value: number): number => Number(value.toPrecision(3));

const chosen = [...BENCHMARKS, ...INTERVENTIONS, ...PRETRAINED_BENCHMARKS].filter(({ name }) =>
  new RegExp(options.only ?? "").test(name),
);
const rows = options.memory ? await memoryRows() : [];
for (const benchmark of options.memory ? [] : options.ranks ? [SCALING] : chosen) {
  for (const { name, ours, peer, note } of await benchmark.run(options.full ?? false)) {
    const row = {
      name,
      ours: rounded(ours.ms),
      peer: rounded(peer.ms),
      ratio: rounded(peer.ms / ours.ms),
      unit: "ms",
      ours_range: ours.range.map(rounded).join("-"),
      peer_range: peer.range.map(rounded).join("-"),
      ours_mib: ours.peak_mib,
      peer_mib: peer.peak_mib,
      note,
    };
    console.error(`${name}: ${row.ours} against ${row.peer} ms, ${row.ratio}x`);
    rows.push(row);
  }
}
if (options.json) console.log(JSON.stringify(rows, null, 2));
else console.table(rows);
