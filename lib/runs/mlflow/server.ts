/** Requests to the MLflow tracking server that the environment names. */
import { createReadStream, statSync } from "node:fs";
import { unescape } from "node:querystring";
import { LabError, quote } from "../../base/errors";
import { HttpClient, HttpError, type Credentials } from "../../files/http";

const TICK_MS = 100;
const DEFAULT_TIMEOUT_SECONDS = 10;
const HURRIED_TIMEOUT_SECONDS = 2;
/** A server answers an upload only after copying it to its store, at this rate or faster. */
const STORED_BYTES_PER_SECOND = 5e6;

function trackingUrl(env: NodeJS.ProcessEnv): URL {
  const name = ["MLFLOW_TRACKING_URI", "MLFLOW_SERVICE_URL"].find((each) => env[each]);
  const example = "such as http://127.0.0.1:5000";
  if (!name)
    throw new LabError(
      `metric_logger is "mlflow", but MLFLOW_TRACKING_URI is not set. Set it to the server's address, ${example}.`,
    );
  const url = URL.parse(env[name]!);
  if (url && /^https?:$/.test(url.protocol)) return url;
  // The value is not quoted, since it may hold a password.
  throw new LabError(`${name} must be the http or https address of an MLflow server, ${example}.`);
}

/** As in MLflow's own client, a username and password come before a token. */
function credentials(env: NodeJS.ProcessEnv, url: URL): Credentials {
  const username = env.MLFLOW_TRACKING_USERNAME || unescape(url.username);
  const password = env.MLFLOW_TRACKING_PASSWORD || unescape(url.password);
  const token = env.MLFLOW_TRACKING_TOKEN?.trim();
  if (username && password) {
    const encoded = Buffer.from(`${username}:${password}`).toString("base64");
    return { header: `Basic ${encoded}`, secrets: [encoded, password] };
  }
  if (token && /[^ -~]/.test(token))
    throw new LabError("MLFLOW_TRACKING_TOKEN must be one line of ASCII text.");
  if (token) return { header: `Bearer ${token}`, secrets: [token] };
  if (username || password)
    throw new LabError("Set both MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or none.");
  return { secrets: [] };
}

function timeoutSeconds({ MLFLOW_HTTP_REQUEST_TIMEOUT: text }: NodeJS.ProcessEnv): number {
  const seconds = Number(text || DEFAULT_TIMEOUT_SECONDS);
  if (seconds > 0) return seconds;
  throw new LabError(`MLFLOW_HTTP_REQUEST_TIMEOUT is ${quote(text)}; it must be seconds, above 0.`);
}

export class MlflowServer {
  /** Without credentials, so that it can be shown. */
  readonly address: string;
  readonly experimentName: string;
  /** Shortens the time-out, also of a request under way, until the server next answers. */
  isHurried = false;
  private readonly http: HttpClient;
  private readonly timeoutSeconds: number;

  constructor(env: NodeJS.ProcessEnv) {
    const url = trackingUrl(env);
    this.address = url.origin + url.pathname.replace(/\/+$/, "");
    this.experimentName = env.MLFLOW_EXPERIMENT_NAME || "cot-icl-lab";
    this.http = new HttpClient(credentials(env, url));
    this.timeoutSeconds = timeoutSeconds(env);
  }

  /** Undefined if the server has no such thing. */
  async find<Reply>(path: string, query: Record<string, string>): Promise<Reply | undefined> {
    try {
      return await this.request(`mlflow/${path}?${new URLSearchParams(query)}`, { method: "GET" });
    } catch (error) {
      if ((error as HttpError).code === "RESOURCE_DOES_NOT_EXIST") return undefined;
      throw error;
    }
  }

  post<Reply>(path: string, message: object): Promise<Reply> {
    const headers = { "content-type": "application/json" };
    const body = JSON.stringify(message);
    return this.request(`mlflow/${path}`, { method: "POST", headers, body });
  }

  async upload(file: string, artifactPath: string, signal?: AbortSignal): Promise<void> {
    const { size } = statSync(file);
    const wait = { seconds: 0, extraSeconds: 0 };
    async function* chunks(): AsyncGenerator<Buffer> {
      for await (const chunk of createReadStream(file)) {
        wait.seconds = 0;
        yield chunk;
      }
      wait.extraSeconds = size / STORED_BYTES_PER_SECOND;
    }
    // Node's fetch takes an async iterable, which the DOM's types do not know.
    const body = chunks() as unknown as BodyInit;
    const headers = { "content-length": String(size) };
    const init = { method: "PUT", headers, body, duplex: "half", signal };
    await this.request(`mlflow-artifacts/artifacts/${artifactPath}`, init, wait);
  }

  private async request<Reply>(
    path: string,
    init: RequestInit,
    wait = { seconds: 0, extraSeconds: 0 },
  ): Promise<Reply> {
    const timeout = new AbortController();
    // Counts ticks and not the clock: no reply can be read while a training step blocks the process.
    const ticker = setInterval(() => {
      wait.seconds += TICK_MS / 1000;
      const limit = Math.min(
        this.timeoutSeconds,
        this.isHurried ? HURRIED_TIMEOUT_SECONDS : Infinity,
      );
      if (wait.seconds > limit + wait.extraSeconds) timeout.abort();
    }, TICK_MS);
    const { status, statusText, json, isWorthRetrying } = await this.http
      .send(`${this.address}/api/2.0/${path}`, {
        ...init,
        // The server would drop a kept connection during a long step, unnoticed.
        headers: { ...init.headers, connection: "close" },
        signal: AbortSignal.any(init.signal ? [timeout.signal, init.signal] : [timeout.signal]),
      })
      .catch((error) => {
        throw timeout.signal.aborted ? new HttpError("no answer in time") : error;
      })
      .finally(() => clearInterval(ticker));
    this.isHurried = false;
    const isOk = status < 300;
    if (isOk && json) return json as Reply;
    const { message = statusText || "no reason", error_code } = Object(json);
    const reason = isOk ? "but not MLflow's JSON" : this.http.excerpt(String(message));
    throw new HttpError(`HTTP ${status}, ${reason}`, isWorthRetrying, error_code);
  }
}
