/** A Hugging Face model folder as something to read: its shape, its weights and its tokenizer. */
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { listOf } from "../base/collections";
import { LabError, messageOf } from "../base/errors";
import { withoutVersion } from "../base/stored";
import type { ModelShape } from "../config/model-shape";
import type { Settings } from "../config/schema";
import type { StoredArray } from "../engine/program";
import { savedSettingsOf } from "../files/origin";
import { readMapping } from "../files/read-mapping";
import type { Architecture } from "../models/architecture";
import { EMBEDDINGS, HEAD } from "../models/llama";
import { checkShapes, type PretrainedSource } from "../models/weights";
import { Chat } from "../prompts/chat";
import { shapeOfConfig } from "./config";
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

/** Old checkpoints store what follows from the config. */
const DERIVED_TENSOR = /\.rotary_emb\.inv_freq$/;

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
  private knownShape?: ModelShape;

  constructor(readonly folder: string) {
    const path = this.path("config.json");
    const config = readMapping(path);
    this.config = "cot_icl_lab" in config ? withoutVersion(config, path) : config;
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  /** The settings that this lab saved the folder with, if it did. */
  savedSettings(): Settings | undefined {
    return savedSettingsOf(this.config);
  }

  /** The model that transformers would make of the folder. */
  shape(): ModelShape {
    if (this.knownShape) return this.knownShape;
    let shape: ModelShape;
    try {
      shape = shapeOfConfig(this.config);
    } catch (error) {
      throw new LabError(`${this.path("config.json")}: ${messageOf(error)}`);
    }
    if (existsSync(this.path("adapter_config.json")))
      throw new LabError(
        `${this.folder} has a PEFT adapter, which would be left out. Merge it into the weights first.`,
      );
    return (this.knownShape = {
      ...shape,
      tie_word_embeddings: shape.tie_word_embeddings && !this.hasOwnHead(),
    });
  }

  /** Whatever the config says, transformers keeps a stored head that differs from the embeddings. */
  private hasOwnHead(): boolean {
    if (!weightFiles(this.folder).every((name) => existsSync(this.path(name)))) return false;
    const { [EMBEDDINGS]: table, [HEAD]: head } = this.tensors();
    return Boolean(table && head) && !isDeepStrictEqual(table.values, head.values);
  }

  private tensors(): Record<string, StoredArray> {
    return Object.assign(
      {},
      ...weightFiles(this.folder).map((name) => openSafetensors(this.needed(name))),
    );
  }

  /** The stored tensors, which have to be just those that the model has. */
  weights({ parameters }: Architecture): Record<string, StoredArray> {
    const tensors = this.tensors();
    const isTied = EMBEDDINGS in parameters && !(HEAD in parameters);
    if (isTied && HEAD in tensors) {
      tensors[EMBEDDINGS] ??= tensors[HEAD];
      delete tensors[HEAD];
    }
    checkShapes(tensors, parameters);
    const unused = Object.keys(tensors).find(
      (name) => !(name in parameters) && !DERIVED_TENSOR.test(name),
    );
    if (unused === undefined) return tensors;
    throw new LabError(
      `${this.folder} holds the tensor ${unused}, for which its config.json has no place.`,
    );
  }

  chat(): Chat {
    if (this.loadedChat) return this.loadedChat;
    const [tokenizer, config] = ["tokenizer.json", "tokenizer_config.json"].map((name) =>
      JSON.parse(readFileSync(this.needed(name), "utf8")),
    );
    // Older folders keep the tokens that a template prints in a file of their own.
    const markers = this.path("special_tokens_map.json");
    if (existsSync(markers) && !config.added_tokens_decoder)
      Object.assign(config, readMapping(markers));
    const own = this.path("chat_template.jinja");
    // A config may list several templates by name.
    const listed = listOf(config.chat_template).find(
      (each) => (each?.name ?? "default") === "default",
    );
    const template = existsSync(own) ? readFileSync(own, "utf8") : (listed?.template ?? listed);
    if (typeof template !== "string")
      throw new LabError(`${this.folder} has no chat template. Words need an instruct model.`);
    return (this.loadedChat = new Chat(tokenizer, config, template));
  }

  /** The files that decide what the model computes. */
  files(): string[] {
    const names = ["config.json", ...COMPANION_FILES, ...weightFiles(this.folder)];
    return names.map((name) => this.path(name)).filter(existsSync);
  }

  private needed(name: string): string {
    if (!existsSync(this.path(name))) throw new LabError(`${this.folder} has no ${name}.`);
    return this.path(name);
  }
}
