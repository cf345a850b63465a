import { execFileSync } from "node:child_process";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "..");
const PACKAGES = ["pytorch-cpu=2.14.1", "transformers=5.9.0", "peft=0.18.1"];
const TRANSFORMER_LENS = "transformer-lens==4.5.0";

/** The peer's Python, in an environment of its own that is made on first use. */
export function peerPython(): string {
  const prefix = join(ROOT, ".cot-icl", "peer");
  execFileSync(process.execPath, [join(ROOT, "setup", "conda.js"), prefix, ...PACKAGES], {
    stdio: ["ignore", 2, 2],
  });
  return join(prefix, "bin", "python");
}

/** conda-forge has no build of it. */
export function installTransformerLens(): void {
  const options = ["--quiet", "--root-user-action=ignore", TRANSFORMER_LENS];
  execFileSync(peerPython(), ["-m", "pip", "install", ...options], { stdio: ["ignore", 2, 2] });
}

if (import.meta.main) console.log(peerPython());
