/** JSON over HTTP, with a key, a time-out and retries. */
import * as http from "node:http";
import * as https from "node:https";
import { text } from "node:stream/consumers";
import pRetry from "p-retry";
import type { z } from "zod";
import { LabError, messageOf } from "../config/errors";
import { KEY_VARIABLE, type ServerSettings } from "./server-options";

const BACK_OFF = { minTimeout: 250, maxTimeout: 30_000, randomize: true };
const EXCERPT_LENGTH = 300;

/** A failure that may not happen again. */
class PassingError extends LabError {}

export class Connection {
  /** The URL without `/v1`. */
  readonly root: string;
  /** Private to the language too, so that printing the object does not show it. */
  readonly #key = process.env[KEY_VARIABLE]?.trim() ?? "";

  constructor(private readonly settings: ServerSettings) {
    const { origin, pathname } = new URL(settings.url);
    this.root = origin + pathname.replace(/(\/v1(\/completions)?)?\/*$/, "");
    if (/[^ -~]/.test(this.#key))
      throw new LabError(`${KEY_VARIABLE} has a character that is not printable ASCII.`);
  }

  /** Posts `body`, or gets if there is none, and reads the answer with `schema`. */
  async ask<T>(
    path: string,
    body: object | undefined,
    schema: z.ZodType<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const url = this.root + path;
    const answer = await pRetry(() => this.attempt(url, body, signal), {
      ...BACK_OFF,
      retries: this.settings.retries,
      shouldRetry: ({ error }) => error instanceof PassingError,
      signal,
    });
    const result = schema.safeParse(jsonOf(answer));
    if (result.success) return result.data;
    const missing = result.error.issues[0].path.join(".") || "JSON object";
    throw new LabError(`${url} answered without a valid ${missing}: ${this.excerpt(answer)}`);
  }

  /** A server's words, fit for a message. Some servers repeat the key that they were sent. */
  excerpt(words: string): string {
    const key = this.#key;
    const escaped = JSON.stringify(key).slice(1, -1);
    const spellings = key
      ? [key, escaped, escaped.replaceAll("/", "\\/"), encodeURIComponent(key)]
      : [];
    return spellings
      .reduce((rest, spelling) => rest.replaceAll(spelling, "***"), words)
      .replace(/\s+/g, " ")
      .slice(0, EXCERPT_LENGTH);
  }

  private async attempt(url: string, body?: object, signal?: AbortSignal): Promise<string> {
    const seconds = this.settings.timeout_seconds;
    const timeout = AbortSignal.timeout(Math.ceil(1000 * seconds));
    const either = AbortSignal.any(signal ? [signal, timeout] : [timeout]);
    const [status, answer] = await this.send(url, body, either).catch((error) => {
      throw new PassingError(
        timeout.aborted
          ? `${url} did not answer in ${seconds} s. Raise timeout_seconds, or lower concurrency.`
          : `The connection to ${url} failed: ${this.excerpt(messageOf(error) || error.code)}.`,
      );
    });
    if (status === 200) return answer;
    const hint = status === 401 || status === 403 ? ` (check ${KEY_VARIABLE})` : "";
    const Failure = status === 408 || status === 429 || status >= 500 ? PassingError : LabError;
    throw new Failure(`${url} answered ${status}${hint}: ${this.excerpt(answer)}`);
  }

  /** Not `fetch`, which gives up after five minutes whatever the time-out. */
  private async send(
    url: string,
    body: object | undefined,
    signal: AbortSignal,
  ): Promise<[status: number, answer: string]> {
    const headers = {
      "content-type": "application/json",
      ...(this.#key && { authorization: `Bearer ${this.#key}` }),
    };
    const response = await new Promise<http.IncomingMessage>((resolve, reject) =>
      (url.startsWith("https") ? https : http)
        .request(url, { method: body ? "POST" : "GET", headers, signal }, resolve)
        .on("error", reject)
        .end(JSON.stringify(body)),
    );
    return [response.statusCode!, await text(response)];
  }
}

function jsonOf(answer: string): unknown {
  try {
    return JSON.parse(answer);
  } catch {
    return undefined;
  }
}
