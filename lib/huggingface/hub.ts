/** Finds a pretrained model: in a folder, in Hugging Face's cache, or on the hub. */
import { randomUUID } from "node:crypto";
import {
  createWriteStream,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
} from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { ListFileEntry } from "@huggingface/hub";
import { LabError, messageOf, quote } from "../base/errors";
import type { Args } from "../config/args";
import { shapeIn, type ModelShape } from "../config/model-shape";
import { writeWhole } from "../files/atomic";
import { proxiedFetch } from "../files/http";
import type { PretrainedSource } from "../models/weights";
import { COMPANION_FILES, INDEX_FILE, ModelFolder, weightFiles } from "./model-folder";

const HUB_NAME = /^(\w[\w.-]*\/\w[\w.-]*)(?:@(\w[\w.-]*))?$/;

const hub = (): typeof import("@huggingface/hub") => require("@huggingface/hub");

export interface FetchOptions {
  /** False leaves the weights on the hub: the tokenizer and the shape are enough. */
  weights?: boolean;
  signal?: AbortSignal;
}

export function isFolder(name: string): boolean {
  return existsSync(join(name, "config.json"));
}

function repositoryOf(name: string): { repo: string; revision: string; cache: string } {
  const [, repo, revision = "main"] = HUB_NAME.exec(name) ?? [];
  // A folder of another kind, such as "runs/mine", is not looked for on the hub.
  if (!repo || existsSync(name)) {
    throw new LabError(
      `pretrained_model is ${quote(name)}; it must be a folder with a config.json, or a hub name such as "Qwen/Qwen2.5-0.5B-Instruct".`,
    );
  }
  const folder = hub().getRepoFolderName({ name: repo, type: "model" });
  return { repo, revision, cache: join(hub().getHFHubCachePath(), folder) };
}

/** Where the model is on this machine, if it is. */
export function localFolder(
  name: string,
  { weights = true }: FetchOptions = {},
): string | undefined {
  if (isFolder(name)) return name;
  const { revision, cache } = repositoryOf(name);
  const ref = join(cache, "refs", revision);
  const folder = join(cache, "snapshots", existsSync(ref) ? readFileSync(ref, "utf8") : revision);
  const needed = ["config.json", "tokenizer.json", ...(weights ? weightFiles(folder) : [])];
  return needed.every((file) => existsSync(join(folder, file))) ? folder : undefined;
}

/** The folder of a model, which is downloaded into Hugging Face's cache unless it is there. */
export async function fetchModel(name: string, options: FetchOptions = {}): Promise<string> {
  const local = localFolder(name, options);
  if (local) return local;
  if (/^(1|on|yes|true)$/i.test(process.env.HF_HUB_OFFLINE ?? ""))
    throw new LabError(`${quote(name)} is not on this machine, and HF_HUB_OFFLINE is set.`);
  try {
    return await download(name, options);
  } catch (error) {
    options.signal?.throwIfAborted();
    if (error instanceof LabError) throw error;
    const { statusCode = 0, cause } = Object(error);
    const advice = [401, 403, 404].includes(statusCode)
      ? `the hub answered ${statusCode}. Check the name; a gated model needs "hf auth login" or HF_TOKEN`
      : messageOf(cause ?? error);
    throw new LabError(
      `${quote(name)} is no model folder, and could not be downloaded: ${advice}.`,
    );
  }
}

/** Where Hugging Face's own tools look: the variable, then the file that `hf auth login` writes. */
function accessToken(): string | undefined {
  const { HF_TOKEN, HF_TOKEN_PATH, HF_HOME, XDG_CACHE_HOME } = process.env;
  const home = HF_HOME || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "huggingface");
  const file = HF_TOKEN_PATH || join(home, "token");
  return (HF_TOKEN || (existsSync(file) ? readFileSync(file, "utf8") : "")).trim() || undefined;
}

async function download(name: string, { weights = true, signal }: FetchOptions): Promise<string> {
  const { repo, revision, cache } = repositoryOf(name);
  const hubUrl = (process.env.HF_ENDPOINT || hub().HUB_URL).replace(/\/$/, "");
  const access = {
    hubUrl,
    accessToken: accessToken(),
    fetch: ((url, init) => proxiedFetch(url, { ...init, signal })) as typeof fetch,
  };
  const { sha } = await hub().modelInfo({
    ...access,
    name: repo,
    revision,
    additionalFields: ["sha"],
  });
  const listed = new Map<string, ListFileEntry>();
  for await (const file of hub().listFiles({ ...access, repo, revision: sha }))
    listed.set(file.path, file);

  const folder = join(cache, "snapshots", sha);
  mkdirSync(folder, { recursive: true });
  const get = async (path: string): Promise<void> => {
    const target = join(folder, path);
    if (existsSync(target)) return;
    const file = listed.get(path);
    if (!file) throw new LabError(`${quote(name)} on the hub has no ${path}.`);
    if (file.size > 1e8)
      console.error(`Downloading ${repo}/${path} (${(file.size / 1e9).toFixed(1)} GB)`);
    // Given the listing's facts, it needs no request that a read-only mirror lacks.
    const downloadInfo = {
      size: file.size,
      etag: "",
      url: `${hubUrl}/${repo}/resolve/${sha}/${path}`,
    };
    const blob = await hub().downloadFile({ ...access, repo, path, downloadInfo });
    const draft = `${target}.${randomUUID()}.incomplete`;
    try {
      const output = createWriteStream(draft, { flush: true });
      await pipeline(blob!.stream() as unknown as AsyncIterable<Uint8Array>, output);
      if (output.bytesWritten !== file.size) throw new Error(`${path} came cut short`);
      renameSync(draft, target);
    } finally {
      rmSync(draft, { force: true });
    }
  };

  await get("config.json");
  // A model that we cannot run is refused before its weights are fetched.
  new ModelFolder(folder).shape();
  for (const path of [INDEX_FILE, ...COMPANION_FILES]) if (listed.has(path)) await get(path);
  await get("tokenizer.json");
  if (weights) for (const path of weightFiles(folder)) await get(path);
  if (revision !== sha) writeWhole(join(cache, "refs", revision), sha);
  return folder;
}

/** Downloads what these settings need, so that a `Model` or a `Trainer` can be made of them. */
export async function fetchFor(args: Args, options: FetchOptions = {}): Promise<void> {
  if (args.pretrained_model !== null)
    await fetchModel(args.pretrained_model, { weights: args.pretrained_weights, ...options });
}

/** Whether the model's shape is known without a download. */
export function isAtHand({ pretrained_model: name }: Args): boolean {
  return name === null || localFolder(name, { weights: false }) !== undefined;
}

export function sourceOf({ pretrained_model: name }: Args): ModelFolder | undefined {
  if (name === null) return undefined;
  const folder = localFolder(name, { weights: false });
  if (folder) return new ModelFolder(folder);
  throw new LabError(
    `${quote(name)} is not on this machine yet: await fetchModel(${quote(name)}).`,
  );
}

/** The settings of the model alone: a pretrained model's own, or else the run's. */
export function shapeOf(
  args: Args,
  source: PretrainedSource | undefined = sourceOf(args),
): ModelShape {
  return source?.shape() ?? shapeIn(args);
}
