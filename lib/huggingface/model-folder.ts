/** A Hugging Face model folder as something to read: its shape, its weights and its tokenizer. */
import { createHash } from "node:crypto";
import { closeSync, existsSync, fstatSync, openSync, readFileSync, readSync } from "node:fs";
import { basename, join } from "node:path";
import { LabError, messageOf, quote } from "../base/errors";
import { withoutVersion } from "../base/stored";
import { checkedShape, SHAPE_SETTINGS, type ModelShape } from "../config/model-shape";
import { BUILT_IN } from "../config/plugins";
import type { Settings } from "../config/schema";
import type { FloatArrays } from "../engine/program";
import { readMapping } from "../files/read-mapping";
import type { PretrainedSource } from "../models/model";
import { Chat } from "../prompts/chat";
import { openSafetensors } from "./safetensors";

export const WEIGHTS_FILE = "model.safetensors";
export const INDEX_FILE = `${WEIGHTS_FILE}.index.json`;
/** What goes with a language model wherever it is copied, besides its config and weights. */
export const COMPANION_FILES = [
  "chat_template.jinja",
  "generation_config.json",
  "special_tokens_map.json",
  "tokenizer_config.json",
  "tokenizer.json",
];

const SAMPLES = { count: 256, bytes: 4096 };

/** The names of the files that hold a folder's weights. They may not all be there. */
export function weightFiles(folder: string): string[] {
  const index = join(folder, INDEX_FILE);
  if (existsSync(join(folder, WEIGHTS_FILE)) || !existsSync(index)) return [WEIGHTS_FILE];
  const shards = Object.values<string>(Object(readMapping(index).weight_map));
  return [...new Set(shards.map((shard) => basename(shard)))];
}

export class ModelFolder implements PretrainedSource {
  readonly config: Record<string, unknown>;
  private loadedChat?: Chat;

  constructor(readonly folder: string) {
    const path = this.path("config.json");
    this.config = withoutVersion(readMapping(path), path);
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  /** The settings that this lab saved the folder with, if it did. */
  savedSettings(): Settings | undefined {
    return this.config.cot_icl_lab as Settings | undefined;
  }

  /** The model that config.json describes. */
  shape(): ModelShape {
    const settings = this.modelSettings();
    try {
      return checkedShape(settings);
    } catch (error) {
      throw new LabError(`${this.path("config.json")}: ${messageOf(error)}`);
    }
  }

  modelSettings(): Settings {
    const { config } = this;
    const refuse = (name: string, allowed: string): LabError =>
      new LabError(
        `${this.path("config.json")}: ${name} is ${quote(config[name])}; it must be ${allowed}.`,
      );
    if (!BUILT_IN.model_type.some((name) => name === config.model_type))
      throw refuse("model_type", BUILT_IN.model_type.join(" or "));
    if ((config.hidden_act ?? "silu") !== "silu") throw refuse("hidden_act", "silu");
    if (config.use_sliding_window) throw refuse("use_sliding_window", "false");
    if (config.quantization_config) throw refuse("quantization_config", "left out");

    // transformers 5 moved rope_theta and rope_scaling into rope_parameters.
    const {
      rope_theta = config.rope_theta ?? 10_000,
      type,
      rope_type = type,
      ...scaling
    } = Object(config.rope_parameters ?? config.rope_scaling);
    const given = SHAPE_SETTINGS.filter((name) => config[name] != null);
    return {
      tie_word_embeddings: false,
      ...Object.fromEntries(given.map((name) => [name, config[name]])),
      model_type: config.model_type as string,
      rope_theta,
      // Dynamic scaling starts only past max_position_embeddings, where prompts are refused.
      rope_scaling: rope_type && rope_type !== "dynamic" ? { rope_type, ...scaling } : null,
    };
  }

  weights(): FloatArrays {
    const shards = weightFiles(this.folder).map((name) => openSafetensors(this.needed(name)));
    return Object.assign({}, ...shards);
  }

  chat(): Chat {
    if (this.loadedChat) return this.loadedChat;
    const [tokenizer, config] = ["tokenizer.json", "tokenizer_config.json"].map((name) =>
      JSON.parse(readFileSync(this.needed(name), "utf8")),
    );
    const own = this.path("chat_template.jinja");
    const template = existsSync(own) ? readFileSync(own, "utf8") : config.chat_template;
    if (typeof template !== "string")
      throw new LabError(`${this.folder} has no chat template. Words need an instruct model.`);
    return (this.loadedChat = new Chat(tokenizer, config, template));
  }

  /** Tells one model from another by samples of its files, which may be many gigabytes. */
  fingerprint(): string {
    const hash = createHash("sha256");
    const names = ["config.json", ...COMPANION_FILES, ...weightFiles(this.folder)];
    for (const path of names.map((name) => this.path(name)).filter(existsSync)) {
      const file = openSync(path, "r");
      const { size } = fstatSync(file);
      const sample = Buffer.alloc(SAMPLES.bytes);
      const stride = Math.max(SAMPLES.bytes, Math.ceil(size / SAMPLES.count));
      for (let at = 0; at < size; at += stride)
        hash.update(sample.subarray(0, readSync(file, sample, 0, SAMPLES.bytes, at)));
      closeSync(file);
    }
    return hash.digest("hex").slice(0, 16);
  }

  private needed(name: string): string {
    if (!existsSync(this.path(name))) throw new LabError(`${this.folder} has no ${name}.`);
    return this.path(name);
  }
}
