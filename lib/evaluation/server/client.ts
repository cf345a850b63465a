/** Completions from an inference server. Each is whole and checked, or else an error. */
import pLimit from "p-limit";
import { z } from "zod";
import { check, LabError } from "../../base/errors";
import { Connection } from "./connection";
import { endpointFor, type Completed, type Completion, type Report } from "./endpoints";
import { Journal } from "./journal";
import { serverSchema, type ServerOptions, type ServerSettings } from "./options";

const modelSchema = z.object({ id: z.string(), owned_by: z.unknown().optional() });
const listingSchema = z.object({ data: z.array(modelSchema).min(1) });
type ServedModel = z.output<typeof modelSchema>;

export class Server {
  private readonly settings: ServerSettings;
  private readonly connection: Connection;
  private readonly journal: Journal<Completed>;
  private model?: ServedModel;

  constructor(options: ServerOptions, journalPath: string) {
    this.settings = check(z.object({ server: serverSchema }), { server: options }).server;
    this.connection = new Connection(this.settings);
    this.journal = new Journal(journalPath);
  }

  /** The replies, in order. The first failure cancels the requests that are left. */
  async complete(completions: Completion[], signal?: AbortSignal): Promise<Completed[]> {
    const model = (this.model ??= await this.findModel(signal));
    const failure = new AbortController();
    return pLimit(this.settings.concurrency).map(completions, (completion) =>
      this.completeOne(
        model,
        completion,
        AbortSignal.any(signal ? [signal, failure.signal] : [failure.signal]),
      ).catch((error) => {
        failure.abort(error);
        throw error;
      }),
    );
  }

  /** Deletes the journal, which is for resuming only: the server may have other weights next time. */
  finish(): void {
    this.journal.delete();
  }

  /** The name is checked here because some servers answer to any. */
  private async findModel(signal?: AbortSignal): Promise<ServedModel> {
    const { connection, settings } = this;
    const { data } = await connection.ask("/v1/models", undefined, listingSchema, signal);
    const fitting = data.filter(({ id }) => id === (settings.model ?? id));
    if (fitting.length === 1) return fitting[0];
    const names = connection.http.excerpt(data.map(({ id }) => id).join(", "));
    throw new LabError(`server.model must name a model that ${connection.root} serves: ${names}.`);
  }

  private completeOne(
    model: ServedModel,
    completion: Completion,
    signal: AbortSignal,
  ): Promise<Completed> {
    const { connection } = this;
    const { path, body, report } = endpointFor(model.owned_by, completion);
    const request = body(completion, model.id);
    return this.journal.replyTo([connection.root, model.id, request], async () =>
      wholeReply(completion, await connection.ask(path, request, report, signal)),
    );
  }
}

function wholeReply(completion: Completion, report: Report): Completed {
  const { prompt, maxTokens, stopTokens } = completion;
  const sent = typeof prompt === "string" ? completion.promptLength : prompt.length;
  if (sent !== undefined && report.promptLength !== sent) {
    throw new LabError(
      `The server read ${report.promptLength} tokens of a prompt that has ${sent}. It may cut prompts short, add a BOS token, or serve another model.`,
    );
  }
  let { reply, hasStopped } = report;
  // llama.cpp takes no stop ids, and writes on past one that it does not know as an end.
  const tokens = reply.tokens?.slice(
    0,
    reply.tokens.findIndex((id) => stopTokens.includes(id)) + 1,
  );
  if (tokens?.length) [reply, hasStopped] = [{ tokens, length: tokens.length }, true];

  const fewest = hasStopped && stopTokens.length > 0 ? 1 : maxTokens;
  if (reply.length >= fewest && reply.length <= maxTokens) return reply;
  throw new LabError(
    `The server wrote ${reply.length} tokens when asked for ${maxTokens} or a stop token. Its context may be too short, or it may serve another model.`,
  );
}
