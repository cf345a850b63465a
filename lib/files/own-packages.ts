/** The packages that cells and programs import by name, wherever they lie. */
import { join } from "node:path";

const DIST = join(__dirname, "..");
const MODULES = join(DIST, "..", "node_modules");

export const OWN_PACKAGES = new Map([
  ["cot-icl-lab", { code: join(DIST, "index.js"), types: join(DIST, "index.d.ts") }],
  [
    "danfojs-node",
    {
      code: join(DIST, "tables", "danfo.js"),
      types: join(MODULES, "danfojs-node", "dist", "danfojs-node", "src", "index.d.ts"),
    },
  ],
  [
    "@tensorflow/tfjs-node-gpu",
    {
      code: join(DIST, "engine", "tensorflow.js"),
      types: join(MODULES, "@tensorflow", "tfjs-node", "dist", "index.d.ts"),
    },
  ],
]);
