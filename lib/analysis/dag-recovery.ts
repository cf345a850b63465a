/**
 * How well each way of looking inside recovers the true DAG. A method scores every earlier token of the
 * query as a parent of a chain token, in each layer, and its precision is the share of true parents among
 * the M best.
 */
import * as tf from "@tensorflow/tfjs-core";
import type { z } from "zod";
import { range } from "../base/collections";
import { check } from "../base/errors";
import type { Row } from "../base/rows";
import { choice, oneOrMore } from "../config/fields";
import { idOffset, ordinaryCount } from "../config/tokens";
import { parentSetsAmong } from "../evaluation/posterior";
import type { Questions } from "../evaluation/questions";
import { attentionWeights } from "../models/attention-weights";
import type { Model } from "../models/model";
import { blend, maskOf, Replay, type Intervention, type Variant } from "../models/replay";
import { meanOverHeads } from "./attention";
import { residualsAt, throughHead } from "./logit-lens";
import { parentProbeRows } from "./probes";
import {
  analysisOptions,
  inBatches,
  locatedPrompts,
  questionsOf,
  targetsOf,
  type LocatedPrompt,
  type Work,
} from "./prompts";
import { Averages, precisionOf, scoreOf } from "./scores";

/** [layer][target][candidate], for one prompt. */
type Scores = number[][][];
type Method = (model: Model, batch: LocatedPrompt[], questions: Questions) => Scores[];

const layersOf = (model: Model): number[] => range(model.shape.num_hidden_layers);

/** The weight on the candidate, averaged over heads. */
const attention: Method = (model, batch) => {
  const wanted = batch.map((prompt) => targetsOf(prompt).map(({ at }) => at));
  return attentionWeights(
    model,
    batch.map(({ ids }) => ids),
    wanted,
  ).map((heads, row) =>
    layersOf(model).map((layer) =>
      targetsOf(batch[row]).map(({ at, candidates }) =>
        meanOverHeads(
          heads.filter((head) => head.layer === layer && head.position === at),
          candidates.map((candidate) => candidate.at),
        ),
      ),
    ),
  );
};

/** The lens's logit for the token that the true processor makes of the best set of parents with the candidate in it. */
const lens: Method = (model, batch, { dataset }) => {
  const logits = residualsAt(model, batch).map((residuals) => throughHead(model, residuals));
  return batch.map((prompt, row) => {
    const nodes = [...prompt.query.input_tokens, ...prompt.query.chain_tokens];
    const guesses = targetsOf(prompt).map(({ position, parents, candidates }) => {
      const sets = parentSetsAmong(prompt.query.input_tokens.length + position, parents.length);
      const tokens = sets.map(
        (set) =>
          dataset.world.rule.token(prompt.task.processors[position], set, nodes) +
          idOffset(model.args),
      );
      return candidates.map(({ node }) => tokens.filter((_, i) => sets[i].includes(node)));
    });
    return logits.map((layer) =>
      guesses.map((own, i) =>
        own.map((tokens) => Math.max(...tokens.map((token) => layer[row][i][token]))),
      ),
    );
  });
};

type Cut = Variant & { key: number; token: number };

/** The loss of the true token under an intervention on each candidate, which starts at the place `from`. */
function lossesUnder(
  model: Model,
  batch: LocatedPrompt[],
  from: "key" | "at",
  activation: string,
  intervene: Intervention<Cut>,
): Scores[] {
  const cuts = batch.map((prompt, row) =>
    layersOf(model).map((layer) =>
      targetsOf(prompt).map(({ at, token, candidates }) =>
        candidates.map(({ at: key }): Cut => ({
          row,
          layer,
          at,
          key,
          token,
          from: { key, at }[from],
        })),
      ),
    ),
  );
  const replay = new Replay(
    model,
    batch.map(({ ids }) => ids),
    batch.map(() => [0]),
  );
  const logits = replay.logits(cuts.flat(3), activation, intervene);
  const loss = (cut: Cut): number => scoreOf(logits.get(cut)!, cut.token).loss;
  return cuts.map((prompt) => prompt.map((layer) => layer.map((target) => target.map(loss))));
}

/** No head of the layer may read the candidate from the predicting place. */
const ablation: Method = (model, batch) =>
  lossesUnder(model, batch, "at", "attn.hook_pattern", (pattern, { variants, start, end }) => {
    const mask = maskOf(variants, [1, end - start, end], ({ at, key }) => (at - start) * end + key);
    return tf.mul(pattern, tf.sub(1, mask));
  });

/** The candidate's residual stream comes from a prompt whose query has other tokens. */
const patching: Method = (model, batch, { dataset }) => {
  const keep = model.inspector.inEveryLayer("hook_resid_pre");
  const [count, offset] = [ordinaryCount(model.args), idOffset(model.args)];
  const others = batch.map(({ ids, places, index }) => {
    const random = dataset.structures.stream("edits", index);
    return ids.map((id, at) =>
      places[places.length - 1].includes(at)
        ? offset + ((id - offset + 1 + random.below(count - 1)) % count)
        : id,
    );
  });
  const other = model.inspector.pass(others, { keep, wanted: batch.map(() => [0]) });
  return lossesUnder(
    model,
    batch,
    "key",
    "hook_resid_pre",
    (x, { variants, layer, start, end, pick }) => {
      const mask = maskOf(variants, [end - start, 1], ({ key }) => key - start);
      return blend(x, pick(other[keep[layer]]), mask);
    },
  );
};

const METHODS = { attention, lens, ablation, patching };
const NAMES = ["attention", "lens", "ablation", "patching", "probe"] as const;
export const recoverySchema = analysisOptions({
  methods: oneOrMore(choice(NAMES)).default([...NAMES]),
});

export type RecoveryOptions = z.input<typeof recoverySchema>;

export async function dagRecoveryRows(
  model: Model,
  given: RecoveryOptions = {},
  work: Work = {},
): Promise<Row[]> {
  const { methods, ...options } = check(recoverySchema, given, "option");
  const questions = questionsOf(model.args, options);
  const prompts = locatedPrompts(questions);
  const rows: Row[] = [];
  for (const [done, method] of methods.entries()) {
    const own: Work = {
      ...work,
      onProgress: (fraction) => work.onProgress?.((done + fraction) / methods.length),
    };
    if (method === "probe") {
      rows.push(...(await parentProbeRows(model, options, own)).map((row) => ({ method, ...row })));
      continue;
    }
    const averages = new Averages();
    await inBatches(model, prompts, own, (batch) =>
      METHODS[method](model, batch, questions).forEach((layers, row) =>
        layers.forEach((scores, layer) =>
          targetsOf(batch[row]).forEach((target, i) =>
            averages.add(
              { method, layer, position: target.position + 1 },
              precisionOf(target, scores[i]),
            ),
          ),
        ),
      ),
    );
    rows.push(...averages.rows());
  }
  return rows;
}
