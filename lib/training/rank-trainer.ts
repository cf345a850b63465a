/** The training step of one rank among several: each has the whole model, and a part of the batch. */
import { mapValues } from "../base/collections";
import type { Args } from "../config/args";
import type { Ranks } from "../engine/mpi";
import type { FloatArrays } from "../engine/program";
import { labelCount, type Labelled } from "../models/batches";
import { Trainer } from "./trainer";

export class RankTrainer extends Trainer {
  constructor(
    args: Args,
    private readonly ranks: Ranks,
  ) {
    super(args, { settableGradients: true });
  }

  /** Gives every rank the weights and the optimizer of rank 0. Equal updates then keep them equal. */
  synchronize(): void {
    const fromFirstRank = (arrays: FloatArrays): FloatArrays =>
      mapValues(arrays, ({ shape, values }) => {
        this.ranks.broadcast(values);
        return { shape, values };
      });
    this.model.setWeights(fromFirstRank(this.model.weights()));
    this.model.program.run("setState", [fromFirstRank(this.optimizerState())]);
  }

  /** Takes this rank's part of a batch, and leaves the gradient and returns the loss of the whole. */
  override async accumulate(part: Labelled[], signal?: AbortSignal): Promise<number> {
    // Each token counts the same, however unevenly the tokens fall among the ranks.
    const tokens = this.total(labelCount(part));
    const loss = await this.model.meanLoss(part, signal, "accumulate", tokens);
    const gradients = this.gradients();
    for (const { values } of Object.values(gradients)) this.ranks.sum(values);
    this.model.program.run("setGradients", [gradients]);
    return this.total(loss);
  }

  private total(value: number): number {
    const values = Float64Array.of(value);
    this.ranks.sum(values);
    return values[0];
  }
}
