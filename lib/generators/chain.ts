import { LabError, quote } from "../base/errors";
import type { Activation } from "../config/schema";
import type { Dag } from "./dag";
import { NearestToken } from "./nearest-token";
import { activate, Mlp, type Processor } from "./processors";

/** The rule for chain tokens: `y = argmax_v ⟨σ(mean of H(E[parent])), E[v]⟩` over the ordinary ids. */
export class ChainRule {
  /** Made on first use, since many read only the embeddings. */
  private nearest?: NearestToken;
  private readonly rows: Float64Array[] = [];
  private readonly buffer: Float64Array;

  constructor(
    readonly embeddings: Float64Array,
    readonly width: number,
    private readonly ordinaryCount: number,
    private readonly activation: Activation,
  ) {
    this.buffer = new Float64Array(width);
  }

  embedding(token: number): Float64Array {
    return (this.rows[token] ??= this.embeddings.subarray(
      token * this.width,
      (token + 1) * this.width,
    ));
  }

  /** The mean of H over the parents, before σ. The next call overwrites it. */
  mean(processor: Processor, parents: number[], tokens: number[]): Float64Array {
    const { buffer: mean, width } = this;
    const share = 1 / parents.length;
    // An MLP's last layer is linear, so it is applied once, to the mean.
    const isMlp = processor instanceof Mlp;
    for (let i = 0; i < width; i++) mean[i] = 0;
    for (let p = 0; p < parents.length; p++) {
      const embedding = this.embedding(tokens[parents[p]]);
      const part = isMlp ? processor.hiddenLayers(embedding) : checked(processor, embedding);
      for (let i = 0; i < width; i++) mean[i] += share * part[i];
    }
    return isMlp ? processor.lastLayer(mean) : mean;
  }

  token(processor: Processor, parents: number[], tokens: number[]): number {
    return this.tokenAt(this.mean(processor, parents, tokens));
  }

  /** It overwrites `h`, the mean before σ. */
  tokenAt(h: Float64Array): number {
    activate(this.activation, h);
    this.nearest ??= new NearestToken(this.embeddings, this.width, this.ordinaryCount);
    return this.nearest.find(h);
  }

  /** `steps` are the first chain tokens, if they are given and not computed. */
  chain(inputs: number[], dag: Dag, processors: Processor[], steps: number[] = []): number[] {
    const tokens = inputs.slice();
    for (let position = 0; position < dag.length; position++)
      tokens.push(
        position < steps.length
          ? steps[position]
          : this.token(processors[position], dag[position], tokens),
      );
    return tokens.slice(inputs.length);
  }
}

/** What a user's processor makes of an embedding. It gets a copy, which it is free to change. */
function checked(processor: Processor, embedding: Float64Array): number[] {
  const processed = Array.from(processor.apply(embedding.slice()));
  if (processed.length === embedding.length && processed.every(Number.isFinite)) return processed;
  throw new LabError(
    `A processor returned ${quote(processed)}; it must return ${embedding.length} finite numbers.`,
  );
}
