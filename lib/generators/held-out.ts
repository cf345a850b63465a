/** Which DAGs the setting `held_out_dags` keeps out of training. */
import { range } from "../base/collections";
import type { Args } from "../config/args";
import type { Dag } from "./dag";
import { Random } from "./random";

const SAMPLE = 2000;

/**
 * The world gives each DAG a lot, and the lowest lots are held out. The threshold comes from a sample
 * of the DAGs, so the share is exact where they are few, and both sides have one if there are two.
 */
export function heldOutTest(args: Args, draw: (random: Random) => Dag): (dag: Dag) => boolean {
  const lot = (dag: Dag): number => {
    const nodes = dag.flatMap((parents) => [parents.length, ...[...parents].sort((a, b) => a - b)]);
    return new Random("held_out", args.world_seed, ...nodes).uniform();
  };
  const random = new Random("held_out", args.world_seed);
  const lots = [...new Set(range(SAMPLE).map(() => lot(draw(random))))].sort((a, b) => a - b);
  const wanted = Math.max(1, Math.round(args.held_out_dags * lots.length));
  const threshold = lots[Math.min(wanted, lots.length - 1)];
  return (dag) => lot(dag) < threshold;
}
