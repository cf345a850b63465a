import { LabError, quote } from "../config/errors";
import type { Activation } from "../config/schema";
import type { Dag } from "./dag";
import { NearestToken } from "./nearest-token";
import { activate, type Processor } from "./processors";

/** The rule for chain tokens: `y = argmax_v ⟨σ(mean of H(E[parent])), E[v]⟩` over the ordinary ids. */
export class ChainRule {
  private readonly nearest: NearestToken;
  private readonly rows: Float64Array[] = [];
  private readonly buffer: Float64Array;

  constructor(
    readonly embeddings: Float64Array,
    readonly width: number,
    ordinaryCount: number,
    private readonly activation: Activation,
  ) {
    this.nearest = new NearestToken(embeddings, width, ordinaryCount);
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
    const { buffer: mean, width, embeddings } = this;
    const share = 1 / parents.length;
    if (processor.layers?.length === 1) {
      // One layer is linear, so it is applied once, to the mean.
      for (let i = 0; i < width; i++) {
        let sum = 0;
        for (let p = 0; p < parents.length; p++)
          sum += share * embeddings[tokens[parents[p]] * width + i];
        mean[i] = sum;
      }
      return processor.apply(mean) as Float64Array;
    }
    mean.fill(0);
    for (const parent of parents) {
      // A copy, which a user's processor is free to change.
      const embedding = this.embedding(tokens[parent]);
      const processed = processor.apply(processor.layers ? embedding : embedding.slice());
      for (let i = 0; i < width; i++) mean[i] += share * processed[i];
      if (!processor.layers && (processed.length !== width || !mean.every(Number.isFinite))) {
        throw new LabError(
          `A processor returned ${quote(Array.from(processed))}; it must return ${width} finite numbers.`,
        );
      }
    }
    return mean;
  }

  token(processor: Processor, parents: number[], tokens: number[]): number {
    const h = this.mean(processor, parents, tokens);
    activate(this.activation, h);
    return this.nearest.find(h);
  }

  chain(inputs: number[], dag: Dag, processors: Processor[]): number[] {
    const tokens = inputs.slice();
    for (let position = 0; position < dag.length; position++) {
      tokens.push(this.token(processors[position], dag[position], tokens));
    }
    return tokens.slice(inputs.length);
  }
}
