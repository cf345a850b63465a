/** The run store as a whole: what it holds, and deleting from it. */
import { readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { sum } from "simple-statistics";
import { mapValues } from "../base/collections";
import { didYouMean, LabError, quote } from "../base/errors";
import { cellOf, type Row } from "../base/rows";
import { SETTING_GROUPS } from "../config/schema";
import { pause } from "../engine/pause";
import { withLock } from "../files/lock";
import { readMapping } from "../files/read-mapping";
import { runFoldersIn } from "../runs/head-start";
import { defaultStore } from "../runs/identity";
import { Run } from "../runs/run";
import { columnsOf, groupRows, pick } from "../tables/rows";
import { changesIn } from "./lookup";

const SCORES = ["train_loss", "eval_loss", "accuracy"];

function bytesIn(folder: string): number {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return sum(
    names
      .map((name) => statSync(join(folder, name), { throwIfNoEntry: false }))
      .map((file) => (file?.isFile() ? file.size : 0)),
  );
}

async function stateOf(folder: string): Promise<Row> {
  try {
    const run = Run.open(folder);
    const changed = await changesIn(folder, { args: run.args, kind: "training" });
    const step = run.checkpoints.steps().at(-1) ?? 0;
    // The scores of a run from before an edit are not today's.
    if (changed.length > 0) return { status: "outdated" };
    const last = run.metrics().findLast((line) => "accuracy" in line);
    return {
      status: run.isFinished() ? "finished" : `at step ${step}`,
      ...(last && pick(last, ["step", ...SCORES])),
    };
  } catch (error) {
    if (error instanceof LabError) return { status: error.message };
    throw error;
  }
}

/** A row for each run: its key, the settings in which the runs differ, its latest scores and its size. */
export async function storeRows(store = defaultStore(), signal?: AbortSignal): Promise<Row[]> {
  const folders = runFoldersIn(store);
  const settings = folders.map((folder) => {
    const stored = readMapping(join(folder, "args.json"));
    const own = Object.entries(stored).filter(([name]) => !(name in SETTING_GROUPS.housekeeping));
    return mapValues(Object.fromEntries(own), cellOf);
  });
  const differing = columnsOf(settings).filter(
    (name) =>
      groupRows(
        settings.filter((each) => name in each),
        [name],
      ).length > 1,
  );
  const rows: Row[] = [];
  for (const [i, folder] of folders.entries()) {
    const disk_mb = Number((bytesIn(folder) / 1e6).toPrecision(3));
    rows.push({
      key: basename(folder),
      ...pick(settings[i], differing),
      ...(await stateOf(folder)),
      disk_mb,
    });
    await pause(signal);
  }
  return rows;
}

/** Deletes the run of this key for good, unless a process is working on it. */
export async function deleteRun(key: string, store = defaultStore()): Promise<void> {
  const keys = runFoldersIn(store).map((folder) => basename(folder));
  if (!keys.includes(key))
    throw new LabError(`${store} has no run ${quote(key)}.${didYouMean(String(key), keys)}`);
  const onWait = (): never => {
    throw new LabError(`The run ${key} is in use. Stop its training first.`);
  };
  await withLock(join(store, key), { onWait }, async () => {
    // Renamed first, so that a half-deleted run is never taken for a whole one.
    const doomed = join(store, `.deleting-${key}`);
    renameSync(join(store, key), doomed);
    rmSync(doomed, { recursive: true });
  });
}
