import { execFileSync } from "node:child_process";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "..", "..");

/** The bin folder of a conda-forge environment under .cot-icl, which is made on first use. */
export function condaBin(name, ...packages) {
  const prefix = join(ROOT, ".cot-icl", name);
  execFileSync(process.execPath, [join(ROOT, "setup", "conda.js"), prefix, ...packages], {
    stdio: ["ignore", 2, 2],
  });
  return join(prefix, "bin");
}
