import { ordinaryCount } from "../config/tokens";
import type { Dag } from "./dag";
import type { Processor } from "./processors";
import type { Structures } from "./structure";
import type { World } from "./world";

export interface Example {
  input_tokens: number[];
  chain_tokens: number[];
}

export function answerOf({ chain_tokens: chain }: Example): number {
  return chain[chain.length - 1];
}

/** A prompt before framing. The last example is the query. */
export interface Task {
  adj_list: Dag;
  processors: Processor[];
  examples: Example[];
}

export function drawTask(world: World, structures: Structures, index: number): Task {
  const { n_inputs, n_examples, adj_list } = structures.get(index);
  const processorStream = structures.stream("processors", index);
  const processors = adj_list.map(() =>
    world.processor(processorStream, structures.unseen.processors),
  );

  const inputStream = structures.stream("inputs", index);
  const ordinary = ordinaryCount(world.args);
  const examples: Example[] = [];
  while (examples.length < n_examples) {
    const inputs: number[] = [];
    while (inputs.length < n_inputs) inputs.push(inputStream.below(ordinary));
    examples.push({
      input_tokens: inputs,
      chain_tokens: world.rule.chain(inputs, adj_list, processors),
    });
  }
  return { adj_list, processors, examples };
}
