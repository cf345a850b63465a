/** `cot-icl doctor`: what the lab runs on, and whether it computes correctly there. */
import { cpus } from "node:os";
import { version_core } from "@tensorflow/tfjs-core";
import { LabError } from "../base/errors";
import { device } from "../engine/backend";
import { THREADS } from "../engine/environment";
import { whyUnused } from "../engine/gpu-diagnosis";
import { askDriver, type Gpu } from "../engine/gpus";
import { tensorflowBuild } from "../engine/installation";
import { hasBfloat16 } from "../engine/processor";
import { selfCheck, type Check } from "../training/self-check";
import { print } from "./output";

/** The compute capability that brought bfloat16 and TensorFloat-32. */
const AMPERE = 8;

function report(label: string, text: string): Promise<void> {
  return print(`${label.padEnd(12)}${text}\n`);
}

function precision(gpu?: Gpu): string {
  const isNative = gpu ? gpu.capability >= AMPERE : hasBfloat16();
  const rounds = gpu && isNative && process.env.NVIDIA_TF32_OVERRIDE !== "0";
  const float32 = rounds ? "float32, with products in TensorFloat-32" : "float32";
  return `${float32}; bfloat16 is ${isNative ? "native" : "emulated, and so slower"}`;
}

function passes({ error, tolerance }: Check): boolean {
  return error <= tolerance;
}

export async function doctor(): Promise<void> {
  const { type, tensorflow } = device();
  const driver = askDriver();
  const gpus = driver.gpus.map((gpu) => `${gpu.name} (driver ${gpu.driver})`);
  const cause = type === "CPU" && whyUnused(driver);

  await report("cot-icl", require("../../package.json").version);
  await report("Node", process.versions.node);
  await report("tfjs", version_core);
  await report("TensorFlow", `${tensorflow}, from ${tensorflowBuild().name}`);
  await report("Device", type);
  await report("CPU", `${cpus()[0]?.model ?? process.arch}, ${THREADS} thread(s)`);
  await report("GPU", gpus.join(", ") || "none found");
  if (cause) await report("GPU unused", cause);
  await report("Precision", precision(type === "GPU" ? driver.gpus[0] : undefined));

  const checks = await selfCheck();
  for (const check of checks) {
    await report(
      passes(check) ? "Passed" : "FAILED",
      `${check.name}: off by ${check.error.toExponential(1)}, at most ${check.tolerance}`,
    );
  }
  if (!checks.every(passes))
    throw new LabError("The self-check failed, so results from this device cannot be trusted.");
}
