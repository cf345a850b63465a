/**
 * LoRA: each matrix of the blocks computes `W x + scale · B A x`, with W frozen. A matrix that its folder
 * stores as bfloat16 stays so, which loses nothing, and is widened only for the moment of each product.
 */
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import { toJson } from "../base/stored";
import type { Args } from "../config/args";
import { lazyTensor, type HostArray, type Inputs, type StoredArray } from "../engine/program";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import { Random } from "../generators/random";
import { isFolder } from "../huggingface/hub";
import { saveModel } from "../huggingface/load-save";
import { writeSafetensors } from "../huggingface/safetensors";
import type { Architecture, Parameter } from "../models/architecture";
import { differentiable } from "../models/differentiable";
import type { Model } from "../models/model";
import { randomNormal } from "../models/weights";

export class Lora {
  /** `lora_A/NAME` is [rank, inputs] and `lora_B/NAME` [outputs, rank]. */
  readonly adapters: Record<string, Parameter> = {};
  readonly architecture: Architecture;
  private readonly scale: number;

  constructor(
    private readonly args: Args,
    private readonly plain: Architecture,
    private readonly base: Record<string, StoredArray>,
  ) {
    const rank = args.lora_rank!;
    this.scale = args.lora_alpha / rank;
    for (const [name, { shape, inBlock }] of Object.entries(plain.parameters)) {
      if (!inBlock) continue;
      this.adapters[`lora_A/${name}`] = { shape: [rank, shape[1]], init: "normal", inBlock };
      this.adapters[`lora_B/${name}`] = { shape: [shape[0], rank], init: "zeros", inBlock };
    }
    const frozen = mapValues(plain.parameters, (parameter, name) => ({
      ...parameter,
      shape: this.frozen(name).shape,
    }));
    this.architecture = {
      ...plain,
      parameters: { ...frozen, ...this.adapters },
      forward: (weights, tokens, hooks) =>
        plain.forward(weights, tokens, {
          ...hooks,
          linear: (name, x) => this.linear(weights, name, x),
        }),
    };
  }

  /** B is zero, so the model starts as it is. A has the variance that PEFT gives it. */
  initialWeights(): Inputs {
    const random = new Random("adapters", this.args.seed);
    const adapters = mapValues(this.adapters, ({ shape, init }) =>
      lazyTensor(
        shape,
        init === "zeros"
          ? () => tf.fill(shape, 0, "float32")
          : randomNormal(shape, (3 * shape[1]) ** -0.5, random),
      ),
    );
    return { ...mapValues(this.plain.parameters, (_, name) => this.frozen(name)), ...adapters };
  }

  /** Writes a whole model with the adapters merged, and the adapters alone in PEFT's format, in `adapter/`. */
  save(model: Model, folder: string): void {
    const merged = mapValues(this.plain.parameters, ({ shape, inBlock }, name) =>
      lazyTensor(shape, () => {
        const weights = model.deviceWeights();
        if (!inBlock) return weights[name];
        const [a, b] = pair(weights, name);
        return tf.add(this.matrix(weights[name], name), raw.matMul(tf.mul(b, this.scale), a));
      }),
    );
    saveModel(model, folder, merged);
    const weights = model.lazyWeights();
    const named = Object.keys(this.adapters).map((key) => [
      key.replace(/^(lora_.)\/(.*)\.weight$/, "base_model.model.$2.$1.weight"),
      weights[key],
    ]);
    const config = {
      peft_type: "LORA",
      task_type: "CAUSAL_LM",
      ...baseModelOf(this.args.pretrained_model!),
      r: this.args.lora_rank,
      lora_alpha: this.args.lora_alpha,
      lora_dropout: 0,
      bias: "none",
      target_modules: [...new Set(Object.keys(this.adapters).map((key) => key.split(".").at(-2)))],
    };
    mkdirSync(join(folder, "adapter"));
    writeFileSync(join(folder, "adapter", "adapter_config.json"), `${toJson(config, 2)}\n`, {
      flush: true,
    });
    writeSafetensors(
      join(folder, "adapter", "adapter_model.safetensors"),
      Object.fromEntries(named),
    );
  }

  private frozen(name: string): HostArray {
    return (this.plain.parameters[name].inBlock && this.base[name].pairs) || this.base[name];
  }

  private matrix(frozen: tf.Tensor, name: string): tf.Tensor {
    return this.base[name].pairs ? raw.widen(frozen, "bfloat16", this.base[name].shape) : frozen;
  }

  private linear(weights: Tensors, name: string, x: tf.Tensor): tf.Tensor {
    const { scale } = this;
    const [a, b] = pair(weights, name);
    const times = (y: tf.Tensor, flags: ".." | "T."): tf.Tensor =>
      tf.tidy(() => raw.matMul(this.matrix(raw.after(weights[name], y), name), y, flags));
    return differentiable([a, b, x], () => {
      const low = tf.mul(raw.matMul(a, x), scale);
      return {
        value: tf.add(times(x, ".."), raw.matMul(b, low)),
        keep: [a, b, x, low],
        gradients(dy, [a, b, x, low]) {
          const dLow = tf.mul(raw.matMul(b, dy, "T."), scale);
          return [
            raw.matMul(dLow, x, ".T"),
            raw.matMul(dy, low, ".T"),
            tf.add(times(dy, "T."), raw.matMul(a, dLow, "T.")),
          ];
        },
      };
    });
  }
}

function pair(weights: Tensors, name: string): tf.Tensor[] {
  return [weights[`lora_A/${name}`], weights[`lora_B/${name}`]];
}

function baseModelOf(name: string): object {
  const [base, revision] = isFolder(name) ? [resolve(name)] : name.split("@");
  return { base_model_name_or_path: base, revision };
}
