import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { scratch } from "../helpers.ts";
import { condaBin } from "./environment.ts";

const PACKAGES = ["llama.cpp=9222=cpu*", "python=3.12", "gguf=0.17.1", "safetensors=0.8"];
/** Attention in float32 throughout, as the lab computes it. */
const EXACT = ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"];
const PRIVATE = ["--host", "127.0.0.1", "--offline", "--no-ui"];

/** Converts a model's folder and serves it on loopback, by default on a free port. */
export async function serve(folder, { key = "", port = 0 } = {}) {
  const bin = condaBin("llama-cpp", ...PACKAGES);
  const model = join(scratch(), "model.gguf");
  execFileSync(join(bin, "python"), [join(import.meta.dirname, "to_gguf.py"), folder, model]);

  const flags = ["--model", model, "--ctx-size", "2048", "--threads", "1", ...EXACT, ...PRIVATE];
  const child = spawn(join(bin, "llama-server"), [...flags, "--port", `${port}`], {
    env: { ...process.env, LLAMA_API_KEY: key },
    stdio: ["ignore", "ignore", "pipe"],
  });
  process.on("exit", () => child.kill("SIGKILL"));
  const exit = once(child, "exit");
  const url = await new Promise((resolve, reject) => {
    let log = "";
    child.stderr.on("data", function watch(chunk) {
      const found = (log += chunk).match(/server is listening on (\S+)\s/);
      if (!found) return;
      child.stderr.off("data", watch).resume();
      resolve(found[1]);
    });
    exit.then(() => reject(new Error(`llama-server stopped:\n${log}`)), reject);
  });
  return { url, stop: () => (child.kill("SIGKILL"), exit) };
}
