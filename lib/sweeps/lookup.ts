/** Finds what is known of a run, in data/ or in the store, and only if the library still computes it. */
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { listOf } from "../base/collections";
import { LabError } from "../base/errors";
import { changedParts, type Probe } from "../base/probe";
import type { SweepRow } from "../base/rows";
import type { Args } from "../config/args";
import { pause } from "../engine/pause";
import { WHOLLY_SAMPLED } from "../files/hash";
import { checkpointSteps } from "../files/origin";
import { format1References } from "../huggingface/format-1";
import { isFolder } from "../huggingface/hub";
import { format1Key, runKey, storeOf } from "../runs/identity";
import { IDENTITY_FILE, storedProbe } from "../runs/run";
import type { Job } from "./card";
import { measureProbe } from "./measure-probe";
import { packJob } from "./packed-job";
import {
  hasEveryPart,
  measuresOf,
  partKey,
  readResult,
  recordedResultPath,
  resultPathIn,
  suffixOf,
  tidyRows,
  type Measure,
  type Result,
} from "./results";
import { runProbe, startingFiles } from "./run-probe";

let format1Changes: Promise<string[]> | undefined;

/** What has changed since format 1, which stored no probes of its own. */
function changedSinceFormat1(): Promise<string[]> {
  return (format1Changes ??= (async () => {
    const changed: string[] = [];
    for (const { args, probe, measure } of format1References())
      changed.push(...changedParts(probe, await referenceProbe(args, measure)));
    return changed;
  })());
}

export async function referenceProbe(args: Args, measure: Measure): Promise<Probe> {
  return { ...(await runProbe(args)), ...(await measureProbe(args, measure)) };
}

/** What differs between the work in a folder and what these settings would give now. Nothing, if it is current. */
export async function changesIn(
  folder: string,
  { args, kind }: Pick<Job, "args" | "kind">,
): Promise<string[]> {
  const stored = storedProbe(folder);
  if (stored) return changedParts(stored, await runProbe(args, kind));
  const begun = [join(folder, IDENTITY_FILE), resultPathIn(folder)].find(existsSync);
  if (!begun) return [];
  // Format 1 knew a model folder by samples, which cover only a small file whole.
  const isLocal = args.pretrained_model !== null && isFolder(args.pretrained_model);
  const edited = (isLocal ? startingFiles(args) : [])
    .map((file) => statSync(file))
    .some(({ size, mtimeMs }) => size > WHOLLY_SAMPLED && mtimeMs > statSync(begun).mtimeMs);
  return edited ? ["files"] : changedSinceFormat1();
}

/** The folder that has this run as it is now, or else a free one. Work from before an edit stays in its own. */
export async function folderOf(job: Pick<Job, "args" | "kind">): Promise<string> {
  const named = (key: string): string => join(storeOf(job.args), key + suffixOf(job));
  const isCurrent = async (folder: string): Promise<boolean> =>
    (await changesIn(folder, job)).length === 0;
  const first = named(runKey(job.args));
  const taken = [first, named(format1Key(job.args)), ...laterFolders(first)].filter(existsSync);
  for (const folder of new Set(taken)) if (await isCurrent(folder)) return folder;
  let edition = 1;
  const editionOf = (): string => (edition === 1 ? first : `${first}.${edition}`);
  while (taken.includes(editionOf())) edition++;
  return editionOf();
}

function laterFolders(first: string): string[] {
  const names = existsSync(dirname(first)) ? readdirSync(dirname(first)) : [];
  return names
    .filter((name) => name.startsWith(`${basename(first)}.`))
    .sort()
    .map((name) => join(dirname(first), name));
}

export async function isPartCurrent(
  args: Args,
  { measure, probe }: Result["parts"][string],
): Promise<boolean> {
  return probe !== undefined && changedParts(probe, await measureProbe(args, measure)).length === 0;
}

async function arePartsCurrent(job: Job, { parts }: Result): Promise<boolean> {
  const { args } = job;
  // With mixed lengths, format 1's ceiling did not know the length that a plain reply is given.
  const hadWrongCeiling = args.prompt_strategy === "cot" && listOf(args.chain_length).length > 1;
  for (const [, measure] of measuresOf(job)) {
    const part = parts[partKey(measure)];
    if (!(part.probe ? await isPartCurrent(args, part) : !hadWrongCeiling)) return false;
  }
  return true;
}

export interface Finding {
  /** "recorded", "finished", "at step N" or "to run". */
  status: string;
  folder: string;
  /** The newest checkpoint of an unfinished run. */
  step?: number;
  rows?: SweepRow[];
  /** Whether data/ has this run, but from before an edit. */
  isRecordOutdated: boolean;
}

export async function lookUp(job: Job, retrain = false): Promise<Finding> {
  const recorded = readResult(recordedResultPath(job));
  const isRecorded = !retrain && hasEveryPart(job, recorded);
  const isCurrent =
    isRecorded &&
    changedParts(recorded.probe ?? {}, await runProbe(job.args, job.kind)).length === 0 &&
    (await arePartsCurrent(job, recorded));
  const folder = await folderOf(job);
  const found = { folder, isRecordOutdated: isRecorded && !isCurrent };
  if (isCurrent) return { ...found, status: "recorded", rows: tidyRows(job, recorded) };
  const stored = readResult(resultPathIn(folder));
  if (hasEveryPart(job, stored) && (await arePartsCurrent(job, stored)))
    return { ...found, status: "finished", rows: tidyRows(job, stored) };
  const step = checkpointSteps(join(folder, "checkpoints")).at(-1);
  return { ...found, step, status: step === undefined ? "to run" : `at step ${step}` };
}

export async function lookUpAll(
  jobs: Job[],
  retrain = false,
  signal?: AbortSignal,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const job of jobs) {
    findings.push(await lookUp(job, retrain));
    await pause(signal);
  }
  return findings;
}

/** For the calls that return no promise. A probe awaits its steps, so it runs in a process of its own. */
export function lookUpNow(jobs: Job[], retrain = false): Finding[] {
  const input = serialize({ jobs: jobs.map(packJob), retrain });
  const { status, output, stderr } = spawnSync(
    process.execPath,
    [require.resolve("./lookup-process")],
    {
      input,
      // A registered function may print, so the answer has a pipe of its own.
      stdio: ["pipe", "ignore", "pipe", "pipe"],
      maxBuffer: Infinity,
    },
  );
  if (status !== 0) throw new LabError(String(stderr).trim());
  return deserialize(output[3]!);
}
