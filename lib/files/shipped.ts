/** What ships with the lab. */
import { join } from "node:path";

export const DATA_FOLDER = join(__dirname, "..", "..", "data");
/** A random Qwen2 with a tokenizer, which stands in for a pretrained model. */
export const STAND_IN = join(DATA_FOLDER, "models", "tiny-qwen2");
