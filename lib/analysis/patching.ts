/** Activation patching: how much of the clean answer comes back when one clean activation enters the corrupted pass. */
import type { z } from "zod";
import { range } from "../base/collections";
import { check, LabError, quote } from "../base/errors";
import type { Row } from "../base/rows";
import { Args } from "../config/args";
import { choice, whole } from "../config/fields";
import type { Settings } from "../config/schema";
import { vectorsAt } from "../models/inspector";
import type { Model } from "../models/model";
import { blend, maskOf, Replay, type Variant } from "../models/replay";
import { CHANGES, pairsOf, type PromptPair } from "./pairs";
import { analysisOptions, inBatches, questionsOf, type Work } from "./prompts";
import { Averages } from "./scores";

const PAIR_OPTIONS = {
  change: choice(CHANGES).default("token"),
  position: whole(1, 256).optional(),
};
const pairSchema = analysisOptions(PAIR_OPTIONS);
export const patchingSchema = analysisOptions({
  ...PAIR_OPTIONS,
  by: choice(["position", "head", "layer"]).default("position"),
  activation: choice([
    "hook_resid_pre",
    "hook_resid_mid",
    "hook_resid_post",
    "hook_attn_out",
    "hook_mlp_out",
  ]).optional(),
  tokens: choice(["query", "all"]).default("query"),
});

export type PairOptions = z.input<typeof pairSchema>;
export type PatchingOptions = z.input<typeof patchingSchema>;

interface Patch extends Variant {
  /** The place or the head; without it, the whole activation. */
  part?: number;
  labels: Row;
  isIdle?: boolean;
}

export function promptPairs(settings: Args | Settings, given: PairOptions = {}): PromptPair[] {
  const { change, position, ...options } = check(pairSchema, given, "option");
  return pairsOf(questionsOf(new Args(settings), options), change, position);
}

export async function patchingRows(
  model: Model,
  given: PatchingOptions = {},
  work: Work = {},
): Promise<Row[]> {
  const { by, activation, tokens, ...options } = check(patchingSchema, given, "option");
  if (by === "head" && activation)
    throw new LabError(
      `activation is ${quote(activation)}, but patching by head replaces attn.hook_z.`,
    );
  // A whole residual stream would bring back everything, in every layer.
  const patched =
    activation ?? { position: "hook_resid_pre", head: "attn.hook_z", layer: "hook_attn_out" }[by];
  const keep = model.inspector.inEveryLayer(patched);
  const heads = model.shape.num_attention_heads;

  const patchesOf = ({ ids, corrupted, names, parent }: PromptPair, row: number): Patch[] => {
    const at = ids.length - 1;
    const from = ids.findIndex((id, place) => id !== corrupted[place]);
    const parts = {
      layer: () => [{ labels: {} }],
      head: () => range(heads).map((head) => ({ part: head, labels: { head } })),
      position: () =>
        range(ids.length)
          .slice(tokens === "all" ? 0 : -names.length)
          .map((place) => {
            const offset = place - ids.length;
            return {
              part: place,
              from: place,
              // Attention is causal, so until the prompts differ their activations are the same.
              isIdle: from < 0 || place < from,
              labels: { parent, offset, token: names.at(offset) ?? null },
            };
          }),
    }[by]();
    // An edge can leave every example as it was.
    return keep.flatMap((_, layer) =>
      parts.map((part) => ({ row, at, layer, from: from < 0 ? at : from, ...part })),
    );
  };

  const averages = new Averages();
  await inBatches(model, promptPairs(model.args, options), work, (pairs) => {
    const wanted = pairs.map(({ ids }) => [ids.length - 1]);
    const clean = model.inspector.pass(
      pairs.map(({ ids }) => ids),
      { keep, wanted },
    );
    const replay = new Replay(
      model,
      pairs.map(({ corrupted }) => corrupted),
      wanted,
    );
    const lead = (logits: Float32Array, row: number): number =>
      logits[pairs[row].answer] - logits[pairs[row].corrupted_answer];
    const [best, worst] = [clean.logits, replay.firstLogits].map((logits) =>
      vectorsAt(
        logits,
        pairs.map(() => [0]),
      ).map(([each], row) => lead(each, row)),
    );
    const patches = pairs.flatMap(patchesOf);
    const results = replay.logits(
      patches.filter(({ isIdle }) => !isIdle),
      patched,
      (x, { variants, layer, start, end, pick }) => {
        const [sizes, first] = {
          position: [[end - start, 1], start],
          head: [[1, heads, 1], 0],
          layer: [[1, 1], 0],
        }[by] as [number[], number];
        const mask = maskOf(variants, sizes, ({ part = 0 }) => part - first);
        return blend(x, pick(clean[keep[layer]]), mask);
      },
    );
    for (const patch of patches) {
      const { layer, labels, row } = patch;
      averages.add(
        { layer, ...labels },
        {
          logit_difference: patch.isIdle ? worst[row] : lead(results.get(patch)!, row),
          clean: best[row],
          corrupted: worst[row],
        },
      );
    }
  });
  return averages.rows().map((row) => {
    const [patchedLead, clean, corrupted] = [row.logit_difference, row.clean, row.corrupted].map(
      Number,
    );
    return {
      ...row,
      recovered: clean === corrupted ? null : (patchedLead - corrupted) / (clean - corrupted),
    };
  });
}
