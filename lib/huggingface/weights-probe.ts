/** The probes that say whether stored weights still mean what they meant: the prompts, and the forward pass. */
import { largest, memo, range, spread } from "../base/collections";
import { sampled, type Probe } from "../base/probe";
import type { Args } from "../config/args";
import { idleSettings } from "../config/idle";
import type { ModelShape } from "../config/model-shape";
import { longestPrompt } from "../config/stages";
import { device } from "../engine/backend";
import { hashOf, spelling } from "../files/hash";
import { activate } from "../generators/processors";
import { Random } from "../generators/random";
import { SPLITS } from "../generators/structure";
import { parameterCount } from "../models/architecture";
import { architectureOf, sampleLogits } from "../models/families";
import { llama } from "../models/llama";
import { datasetOf } from "../prompts/task-dataset";
import { TokenizedDataset } from "../prompts/tokenized-dataset";

const CHAIN_TOKENS = 2000;
const LONGEST_SAMPLE = 768;
/** Larger models are probed in a narrow copy. */
const MOST_PARAMETERS = 500_000;

/** Every setting that plays a part, so that an edited default shows. */
function settingsProbe(args: Args): Probe {
  const skipped = [...idleSettings(args), "pretrained_model", "init_from"];
  const entries = Object.entries(args.inEffect()).filter(([name]) => !skipped.includes(name));
  return Object.fromEntries(entries.map(([name, value]) => [`setting ${name}`, spelling(value)]));
}

export function promptProbe(args: Args): Probe {
  const count = Math.ceil(
    CHAIN_TOKENS / 2 / (largest(args.n_examples) * largest(args.chain_length)),
  );
  const datasets = SPLITS.map((split) => datasetOf(args, split));
  const items = datasets.map((dataset) =>
    spread(dataset.length, Math.min(count + 1, 64)).map((index) => {
      const item = dataset.get(index);
      return "messages" in item ? item.messages : [item.input_ids, item.labels];
    }),
  );
  const probe = { ...settingsProbe(args), prompts: hashOf(items) };
  if (!(datasets[0] instanceof TokenizedDataset)) return probe;
  // A small change to the rule moves few tokens, but it moves the vector that they are read from.
  const { rule } = datasets[0].world;
  const { examples, processors, adj_list } = datasets[0].task(0);
  const vector = rule.mean(processors[0], adj_list[0], examples[0].input_tokens).slice();
  activate(args.activation, vector);
  return { ...probe, world: sampled(vector.subarray(0, 16)) };
}

/** The shape itself if it is small. A registered family may not bear another one. */
export function narrowed(args: Args, shape: ModelShape): ModelShape {
  if (args.plugin("model_type") || parameterCount(llama(shape)) <= MOST_PARAMETERS) return shape;
  const group = Math.min(2, Math.ceil(shape.num_attention_heads / shape.num_key_value_heads));
  return {
    ...shape,
    vocab_size: Math.min(shape.vocab_size, 64),
    hidden_size: 16,
    intermediate_size: 24,
    num_attention_heads: 2 * group,
    num_key_value_heads: 2,
    head_dim: Math.min(shape.head_dim, 16),
  };
}

const forwardProbes = memo<Probe>();

export function forwardProbe(args: Args, whole: ModelShape): Probe {
  const shape = narrowed(args, whole);
  // As long as the run's prompts, where an edit to attention may first show.
  const length = 4 * Math.ceil(Math.min(longestPrompt(args), LONGEST_SAMPLE) / 4);
  const family = args.plugin("model_type") && [args.plugins(), args.plugin_settings];
  return forwardProbes(hashOf([shape, length, family]), () => {
    const { type } = device();
    const random = new Random("trial");
    const ids = range(length).map(() => random.below(shape.vocab_size));
    const logits = sampleLogits(architectureOf(args, shape), ids);
    return { device: type, model: sampled(spread(logits.length, 24).map((at) => logits[at])) };
  });
}

export function weightsProbe(args: Args, shape: ModelShape): Probe {
  return { ...promptProbe(args), ...forwardProbe(args, shape) };
}
