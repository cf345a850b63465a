/** An inference server's JSON, with a key, a time-out and retries. */
import type { z } from "zod";
import { LabError, messageOf } from "../../base/errors";
import { HttpClient, HttpError, retrying, type HttpReply } from "../../files/http";
import { KEY_VARIABLE, type ServerSettings } from "./options";

const BACK_OFF = { minTimeout: 250, maxTimeout: 30_000, randomize: true };

export class Connection {
  /** The URL without `/v1`. */
  readonly root: string;
  readonly http: HttpClient;

  constructor(private readonly settings: ServerSettings) {
    const { origin, pathname } = new URL(settings.url);
    this.root = origin + pathname.replace(/(\/v1(\/completions)?)?\/*$/, "");
    const key = process.env[KEY_VARIABLE]?.trim() ?? "";
    if (/[^ -~]/.test(key))
      throw new LabError(`${KEY_VARIABLE} has a character that is not printable ASCII.`);
    this.http = new HttpClient(key ? { header: `Bearer ${key}`, secrets: [key] } : { secrets: [] });
  }

  /** Posts `body`, or gets if there is none, and reads the answer with `schema`. */
  async ask<T>(
    path: string,
    body: object | undefined,
    schema: z.ZodType<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const url = this.root + path;
    const options = { ...BACK_OFF, retries: this.settings.retries, signal };
    const { json, text } = await retrying(() => this.attempt(url, body, signal), options);
    const result = schema.safeParse(json);
    if (result.success) return result.data;
    const missing = result.error.issues[0].path.join(".") || "JSON object";
    throw new LabError(`${url} answered without a valid ${missing}: ${this.http.excerpt(text)}`);
  }

  private async attempt(url: string, body?: object, signal?: AbortSignal): Promise<HttpReply> {
    const seconds = this.settings.timeout_seconds;
    const timeout = AbortSignal.timeout(Math.ceil(1000 * seconds));
    const request = {
      method: body ? "POST" : "GET",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]),
    };
    const reply = await this.http.send(url, request).catch((error) => {
      const message = timeout.aborted
        ? `${url} did not answer in ${seconds} s. Raise timeout_seconds, or lower concurrency.`
        : `The connection to ${url} failed: ${messageOf(error)}.`;
      throw new HttpError(message, true);
    });
    const { status, text, isWorthRetrying } = reply;
    if (status === 200) return reply;
    const hint = status === 401 || status === 403 ? ` (check ${KEY_VARIABLE})` : "";
    throw new HttpError(
      `${url} answered ${status}${hint}: ${this.http.excerpt(text)}`,
      isWorthRetrying,
    );
  }
}
