/** Why TensorFlow might not use a GPU that is there. */
import { visibleGpus, type DriverReport } from "./gpus";
import { tensorflowBuild } from "./installation";

/** The oldest that runs CUDA 12. */
const OLDEST_DRIVER = 525;

/** For a TensorFlow that runs on the CPU: the cause and its cure, or nothing if there is no GPU. */
export function whyUnused(
  report: DriverReport,
  build = tensorflowBuild(),
  visible = process.env.CUDA_VISIBLE_DEVICES,
): string | undefined {
  const { gpus, failure } = report;
  if (failure !== undefined) return `nvidia-smi fails, so the driver needs mending: ${failure}`;
  if (gpus.length === 0) return undefined;
  if (!visible?.startsWith("MIG-") && visibleGpus(report, visible).length === 0)
    return `CUDA_VISIBLE_DEVICES is "${visible}", which hides every GPU. Unset it.`;
  if (parseInt(gpus[0].driver) < OLDEST_DRIVER)
    return `The driver is version ${gpus[0].driver}; CUDA 12 needs ${OLDEST_DRIVER} or later.`;
  if (build.fallback)
    return `Set-up took the CPU build, because ${build.fallback}\nTo try again, delete .cot-icl/tensorflow.json.`;
  if (!build.hasCuda)
    return "Set-up found no driver, and took the CPU build. For the CUDA build, run once with CONDA_OVERRIDE_CUDA=12.";
  return "TensorFlow could not start CUDA. To see its reason, run this again with TF_CPP_MIN_LOG_LEVEL=0.";
}
