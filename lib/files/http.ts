/** The one HTTP client: for inference servers, MLflow and the model hub. */
import pRetry, { type Options } from "p-retry";
import type { Dispatcher } from "undici";
import { LabError, messageOf } from "../base/errors";

const EXCERPT_LENGTH = 300;
/** A proxy cannot reach this machine's own servers, and should not see their keys. */
const LOOPBACK = "localhost,127.0.0.1,[::1]";

export class HttpError extends LabError {
  constructor(
    message: string,
    readonly isWorthRetrying = false,
    /** The server's own name for the fault. */
    readonly code?: string,
  ) {
    super(message);
  }
}

let dispatcher: Dispatcher | undefined;

/** `fetch`, obeying HTTP_PROXY, HTTPS_PROXY and NO_PROXY, and with no time limit but the caller's signal. */
export const proxiedFetch = ((url: string, init: object) => {
  const undici = require("undici") as typeof import("undici");
  const direct = process.env.no_proxy ?? process.env.NO_PROXY ?? "";
  dispatcher ??= new undici.EnvHttpProxyAgent({
    noProxy: direct === "*" ? direct : `${direct},${LOOPBACK}`,
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  return undici.fetch(url, { ...init, dispatcher });
}) as unknown as typeof fetch;

export function retrying<T>(attempt: () => Promise<T>, options: Options): Promise<T> {
  return pRetry(attempt, {
    ...options,
    shouldRetry: ({ error }) => error instanceof HttpError && error.isWorthRetrying,
  });
}

export interface HttpReply {
  status: number;
  statusText: string;
  text: string;
  /** Undefined if the text is not JSON. */
  json: unknown;
  isWorthRetrying: boolean;
}

export interface Credentials {
  /** The value of the Authorization header. */
  header?: string;
  secrets: string[];
}

/** Talks to one server, and keeps its credentials out of every message. */
export class HttpClient {
  /** Private to the language too, so that printing the object does not show them. */
  readonly #credentials: Credentials;

  constructor(credentials: Credentials) {
    this.#credentials = credentials;
  }

  /** Any status is a reply. A failed connection is an error, whose message is its cause. */
  async send(url: string, init: RequestInit): Promise<HttpReply> {
    const authorization = this.#credentials.header;
    try {
      const response = await proxiedFetch(url, {
        ...init,
        headers: { ...init.headers, ...(authorization && { authorization }) },
        // To be able to follow a redirect, fetch would keep a whole upload in memory.
        redirect: "error",
      });
      const { status, statusText } = response;
      const text = await response.text();
      const isWorthRetrying = status === 408 || status === 429 || status >= 500;
      return { status, statusText, text, json: jsonOf(text), isWorthRetrying };
    } catch (error) {
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      const reason = typeof cause.code === "string" ? cause.code : messageOf(cause);
      throw new HttpError(this.excerpt(reason), !init.signal?.aborted);
    }
  }

  /** A server's words, fit for a message. Some servers repeat the credentials that they were sent. */
  excerpt(words: string): string {
    const spellings = this.#credentials.secrets.flatMap((secret) => {
      const escaped = JSON.stringify(secret).slice(1, -1);
      return [secret, escaped, escaped.replaceAll("/", "\\/"), encodeURIComponent(secret)];
    });
    return spellings
      .reduce((rest, spelling) => rest.replaceAll(spelling, "***"), words)
      .replace(/\s+/g, " ")
      .slice(0, EXCERPT_LENGTH);
  }
}

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
