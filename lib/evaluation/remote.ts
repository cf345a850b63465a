/** Evaluation through an inference server. No weights are loaded here. */
import { join } from "node:path";
import type { Reader } from "../models/items";
import { defaultStore, hashOf, runKey } from "../training/identity";
import { evaluateRows, type EvaluationHooks, type ResultRow } from "./evaluate";
import type { EvaluationOptions } from "./plan";
import { remoteRespondent } from "./respondent";
import { Server, type ServerOptions } from "./server";

export async function evaluateOnServer(
  reader: Reader,
  address: ServerOptions,
  options: EvaluationOptions,
  hooks: EvaluationHooks,
  checkpoint?: number,
): Promise<ResultRow[]> {
  const store = reader.args.output_base_dir ?? defaultStore();
  const name = hashOf([runKey(reader.args), checkpoint ?? null, options]);
  const server = new Server(address, join(store, "unfinished-evaluations", `${name}.jsonl`));
  const rows = await evaluateRows(remoteRespondent(reader, server), options, hooks);
  server.finish();
  return rows;
}
