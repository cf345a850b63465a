/** Passes of a model that keep or change its activations. They pad on the right, with token 0. */
import * as tf from "@tensorflow/tfjs-core";
import { sum } from "simple-statistics";
import { listOf, mapValues, range } from "../base/collections";
import { LabError, quote } from "../base/errors";
import { device } from "../engine/backend";
import type { InputSpec } from "../engine/graph";
import { Keeper } from "../engine/keeper";
import { freeBytes, gibibytes } from "../engine/memory";
import { CompiledProgram, toDevice, type Feed, type Program } from "../engine/program";
import type { Tensors } from "../engine/recorder";
import type { Size } from "../engine/sizes";
import { NO_CACHE, type Hooks, type Tokens } from "./architecture";
import { evenBatches, floatInputs, longest, PASS_FACTOR, tokenFeed } from "./batches";
import { calling, checkHooks, checkNames, type ActivationHooks } from "./hooks";
import type { Model } from "./model";

/** From this many tokens on, a pass without hooks is worth compiling, which lets it use every core. */
const COMPILED_FROM = 2048;
/** The lanes' parts of a cache exist beside the whole while they are joined. */
const COPIES = 2;
const LOGITS = "logits";

const [BATCH, LENGTH]: Size[] = [{ step: 1 }, { step: 1 }];
const tokenInputs = (lanes: number): Record<string, InputSpec> => ({
  ids: { shape: [lanes, BATCH, LENGTH], dtype: "int32" },
  positions: { shape: [BATCH, LENGTH], dtype: "float32" },
  wanted: { shape: [BATCH, LENGTH], dtype: "int32" },
});

export interface CacheOptions {
  hooks?: ActivationHooks;
  /** The activations to keep. Default: all. */
  names?: string | string[] | RegExp;
}

export interface PassOptions {
  hooks?: ActivationHooks;
  /** The activations to return beside the logits. */
  keep?: string[];
  /** For each row, the places whose logits are wanted. Default: all. */
  wanted?: number[][];
  /** The position of the rows' first tokens. Before it lies what `remember` supplies. */
  start?: number;
  remember?: Hooks["remember"];
  block?: Hooks["block"];
}

export class Inspector {
  private sizesOfOneToken?: Record<string, number>;
  private compiled?: { names: string; program: Program };

  constructor(private readonly model: Model) {}

  /** Every activation's name, in the order of the forward pass. */
  names(): string[] {
    return Object.keys(this.sizes());
  }

  /** An activation's name in each layer. */
  inEveryLayer(activation: string): string[] {
    const names = range(this.model.shape.num_hidden_layers).map(
      (layer) => `blocks.${layer}.${activation}`,
    );
    checkNames(names, this.names());
    return names;
  }

  /** The logits, [batch, position, vocabulary], and the chosen activations. */
  run(
    ids: number[][],
    { hooks = {}, names = /./ }: CacheOptions,
  ): { logits: tf.Tensor; cache: Tensors } {
    if (!Array.isArray(ids) || ids.length === 0 || !ids.every(Array.isArray))
      throw new LabError(
        `ids is ${quote(ids)}; it must be a list of token lists, such as [[1, 2, 3]].`,
      );
    for (const row of ids) this.model.checkTokens(row);
    const known = this.names();
    checkHooks(hooks, known);
    const keep =
      names instanceof RegExp ? known.filter((name) => name.search(names) >= 0) : listOf(names);
    checkNames(keep, known);
    const length = longest(ids);
    this.checkFits(ids.length, length, keep);

    const rows = ids.map((row) => row.concat(new Array(length - row.length).fill(0)));
    const isWorthCompiling = this.model.args.compile && ids.length * length >= COMPILED_FROM;
    const { [LOGITS]: logits, ...cache } =
      isWorthCompiling && Object.keys(hooks).length === 0
        ? this.compiledPass(rows, keep)
        : this.pass(rows, { hooks, keep });
    return { logits, cache };
  }

  /** One eager pass over rows of equal length. It returns `logits` and the kept activations. */
  pass(rows: number[][], options: PassOptions = {}): Tensors {
    return tf.tidy(() => {
      const tokens = mapValues(evenFeed(rows, options), toDevice);
      return this.forward({ ...this.model.deviceWeights(), ...tokens }, options);
    });
  }

  /** The logits of one such pass on the host: [row][wanted place]. */
  logitsAt(rows: number[][], options: PassOptions & { wanted: number[][] }): Float32Array[][] {
    const { logits } = this.pass(rows, options);
    const vectors = vectorsAt(
      logits,
      options.wanted.map(({ length }) => range(length)),
    );
    logits.dispose();
    return vectors;
  }

  dispose(): void {
    this.compiled?.program.dispose();
  }

  private forward(
    inputs: Tensors,
    {
      hooks = {},
      keep = [],
      remember = NO_CACHE.remember,
      block = (_, run, x) => run(x),
    }: PassOptions,
  ): Tensors {
    const kept = new Keeper();
    const all = { ...hooks };
    for (const name of keep) {
      all[name] = (x) => {
        const result = hooks[name]?.(x) ?? x;
        // Anything else is refused as soon as this returns.
        if (result instanceof tf.Tensor) kept.add(name, result);
        return result;
      };
    }
    return kept.during(() => {
      const logits = this.model.architecture.forward(inputs, inputs as unknown as Tokens, {
        remember,
        activation: calling(all, inputs.ids.shape),
        watched: Object.keys(all),
        // Frees each block's intermediate values as it ends.
        block: (prefix, run, x) => tf.tidy(() => block(prefix, run, x)),
      });
      kept.add(LOGITS, tf.reshape(tf.transpose(logits), [...inputs.wanted.shape, -1]));
    });
  }

  /** Each lane reads a share of the rows. The graph joins their results too, on every core and as they come. */
  private compiledPass(rows: number[][], keep: string[]): Tensors {
    const { lanes } = device();
    if (this.compiled?.names !== String(keep)) {
      this.dispose();
      const inputs = { ...floatInputs(this.model.architecture.parameters), ...tokenInputs(lanes) };
      const body = (tensors: Tensors): Tensors =>
        joined(tf.unstack(tensors.ids).map((ids) => this.forward({ ...tensors, ids }, { keep })));
      this.compiled = {
        names: String(keep),
        program: new CompiledProgram({ pass: { inputs, body } }),
      };
    }
    const { program } = this.compiled;
    return tf.tidy(() => {
      const weights = this.model.deviceWeights();
      const passes = evenBatches(rows, PASS_FACTOR * this.model.passTokens * lanes).map((batch) => {
        const share = Math.ceil(batch.length / lanes);
        // The first rows fill up the last share.
        const filled = range(lanes * share).map((i) => rows[batch[i % batch.length]]);
        const ids = {
          shape: [lanes, share, rows[0].length],
          values: Int32Array.from(filled.flat()),
        };
        const [all] = program.call("pass", [
          { ...weights, ...evenFeed(filled.slice(0, share)), ids },
        ]);
        return mapValues(all, (x) => tf.slice(x, 0, batch.length));
      });
      return joined(passes);
    });
  }

  private sizes(): Record<string, number> {
    if (this.sizesOfOneToken) return this.sizesOfOneToken;
    const sizes: Record<string, number> = {};
    tf.tidy(() => {
      const tokens = mapValues(evenFeed([[0]]), toDevice) as unknown as Tokens;
      this.model.architecture.forward(this.model.deviceWeights(), tokens, {
        ...NO_CACHE,
        activation(name, value) {
          sizes[name] = value.size;
          return value;
        },
      });
    });
    return (this.sizesOfOneToken = sizes);
  }

  private checkFits(batch: number, length: number, keep: string[]): void {
    const sizes = keep.map((name) => this.sizes()[name] * (name.endsWith("pattern") ? length : 1));
    const needed = 4 * COPIES * batch * length * sum([this.model.shape.vocab_size, ...sizes]);
    if (needed <= freeBytes()) return;
    const remedy =
      keep.length > 0 ? ", or keep fewer activations, as in { names: /hook_resid_post/ }" : "";
    throw new LabError(
      `The logits and ${keep.length} activations of ${batch} prompts of ${length} tokens need ${gibibytes(needed)} GiB of memory; ${gibibytes(freeBytes())} are free. Pass fewer prompts${remedy}.`,
    );
  }
}

function joined(parts: Tensors[]): Tensors {
  return mapValues(parts[0], (_, name) => tf.concat(parts.map((part) => part[name])));
}

function evenFeed(rows: number[][], { wanted, start = 0 }: PassOptions = {}): Feed {
  const places = range(rows[0].length);
  const feed = tokenFeed(rows, wanted ?? rows.map(() => places), (length) => length);
  const { values } = feed.positions;
  for (let i = 0; i < values.length; i++) values[i] += start;
  return feed;
}

/** Each row's vectors at its places, from [batch, position, size]. */
export function vectorsAt(x: tf.Tensor, places: number[][]): Float32Array[][] {
  const [, length, size] = x.shape;
  const values = x.dataSync<"float32">();
  return places.map((own, row) =>
    own.map((at) => values.subarray((row * length + at) * size, (row * length + at + 1) * size)),
  );
}
