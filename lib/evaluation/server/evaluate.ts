/** Evaluation through an inference server. No weights are loaded here. */
import { join } from "node:path";
import type { Row } from "../../base/rows";
import { hashOf } from "../../files/hash";
import { runKey, storeOf } from "../../runs/identity";
import type { ModelInfo } from "../../training/items";
import { evaluateRows, type EvaluationHooks } from "../evaluate";
import { serverInference } from "../inference";
import type { EvaluationOptions } from "../plan";
import { Server } from "./client";
import type { ServerOptions } from "./options";

export async function evaluateOnServer(
  model: ModelInfo,
  address: ServerOptions,
  options: EvaluationOptions,
  hooks: EvaluationHooks,
  checkpoint?: number,
): Promise<Row[]> {
  const store = storeOf(model.args);
  const name = hashOf([runKey(model.args), checkpoint ?? null, options]);
  const server = new Server(address, join(store, "unfinished-evaluations", `${name}.jsonl`));
  const rows = await evaluateRows(serverInference(model, server), options, hooks);
  server.finish();
  return rows;
}
