/** Head ablation: what is lost when one head's output is zero at every position. */
import * as tf from "@tensorflow/tfjs-core";
import { range } from "../base/collections";
import { check } from "../base/errors";
import type { Row } from "../base/rows";
import type { ActivationHooks } from "../models/hooks";
import type { Model } from "../models/model";
import {
  analysisOptions,
  inBatches,
  locatedPrompts,
  questionsOf,
  targetsOf,
  type AnalysisSchema,
  type PromptOptions,
  type Work,
} from "./prompts";
import { Averages, scoreOf } from "./scores";

export const ablationSchema: AnalysisSchema = analysisOptions({});

export async function headAblationRows(
  model: Model,
  options: PromptOptions = {},
  work: Work = {},
): Promise<Row[]> {
  const prompts = locatedPrompts(questionsOf(model.args, check(ablationSchema, options, "option")));
  const heads = range(model.shape.num_attention_heads);
  const names = model.inspector.inEveryLayer("attn.hook_z");
  const averages = new Averages();
  await inBatches(model, prompts, work, (batch) => {
    const targets = batch.map(targetsOf);
    const scores = (hooks: ActivationHooks): ReturnType<typeof scoreOf>[][] => {
      const wanted = targets.map((own) => own.map(({ at }) => at));
      return model.inspector
        .logitsAt(
          batch.map(({ ids }) => ids),
          { hooks, wanted },
        )
        .map((own, row) => own.map((each, i) => scoreOf(each, targets[row][i].token)));
    };
    const intact = scores({});
    for (const [layer, name] of names.entries()) {
      for (const head of heads) {
        const others = tf.tensor2d(heads.map((each) => [Number(each !== head)]));
        scores({ [name]: (z) => tf.mul(z, others) }).forEach((own, row) =>
          own.forEach(({ accuracy, loss }, i) =>
            averages.add(
              { layer, head, position: targets[row][i].position + 1 },
              {
                accuracy,
                accuracy_drop: Number(intact[row][i].accuracy) - Number(accuracy),
                loss_increase: loss - intact[row][i].loss,
              },
            ),
          ),
        );
      }
    }
  });
  return averages.rows();
}
