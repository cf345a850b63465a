import { range } from "../base/collections";
import type { Args } from "../config/args";
import { ordinaryCount } from "../config/tokens";
import { ChainRule } from "./chain";
import { processorSampler, type Processor } from "./processors";
import { Random } from "./random";

const LARGEST_CACHED_POOL = 4096;

export function matrixRows(values: ArrayLike<number>, width: number): number[][] {
  return range(values.length / width).map((row) =>
    range(width).map((i) => values[row * width + i]),
  );
}

/** What all prompts share, in training and evaluation: the embeddings E and the pool of processors. */
export class World {
  readonly rule: ChainRule;
  private readonly drawProcessor: (random: Random) => Processor;
  private readonly pool: Processor[] = [];

  constructor(readonly args: Args) {
    const { vocab_size, n_dims, data_initializer_range, world_seed, activation } = args;
    const embeddings = new Random("embeddings", world_seed).normals(
      vocab_size * n_dims,
      data_initializer_range,
    );
    this.rule = new ChainRule(embeddings, n_dims, ordinaryCount(args), activation);
    this.drawProcessor = processorSampler(args);
  }

  /** E, a row per token. */
  embeddings(): number[][] {
    return matrixRows(this.rule.embeddings, this.args.n_dims);
  }

  pooled(index: number): Processor {
    const processor =
      this.pool[index] ?? this.drawProcessor(new Random("pool", this.args.world_seed, index));
    if (index < LARGEST_CACHED_POOL) this.pool[index] = processor;
    return processor;
  }

  /** One chain position's processor: from the pool if there is one, otherwise new. */
  processor(random: Random, isUnseen = false): Processor {
    const size = this.args.num_unique_H;
    return size === null || isUnseen ? this.drawProcessor(random) : this.pooled(random.below(size));
  }

  /** A processor's weights as [layer][row][column]; empty for a registered one. */
  weights(processor: Processor): number[][][] {
    return (processor.layers ?? []).map((layer) => matrixRows(layer, this.args.n_dims));
  }
}
