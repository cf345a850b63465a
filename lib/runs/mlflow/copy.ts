/** A run's copy in MLflow. The server says what it has, so an update may fail anywhere and be repeated. */
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { toJson, versioned, withoutVersion } from "../../base/stored";
import { writeWhole } from "../../files/atomic";
import { HttpError } from "../../files/http";
import { readMapping } from "../../files/read-mapping";
import type { Metrics } from "../../training/loop";
import { runKey } from "../identity";
import type { Run } from "../run";
import { batches, pointsOf, settingEntries, type Entry, type Point } from "./entries";
import type { MlflowServer } from "./server";

const LINK_FILE = "mlflow.json";
const FOLDER_TAG = "cot_icl.folder_id";
const COMPLETE_TAG = "cot_icl.complete";

export type Status = "RUNNING" | "FINISHED" | "KILLED" | "FAILED";

interface Link {
  /** Stored before the MLflow run is made, to find it again if the reply is lost. */
  folder_id: string;
  run_id?: string;
}

interface RemoteRun {
  info: { run_id: string; status: string; artifact_uri: string; lifecycle_stage: string };
  /** `metrics` has the last point of each key. */
  data?: { params?: Entry[]; tags?: Entry[]; metrics?: Point[] };
}

/** The caller holds the run's lock. */
export class MlflowCopy {
  private remote?: RemoteRun;
  private unsent?: Point[];

  constructor(
    private readonly server: MlflowServer,
    private readonly run: Run,
  ) {}

  /** Takes a line that was just written to metrics.jsonl. */
  add(line: Metrics): void {
    this.unsent?.push(...pointsOf(line, Date.now()));
  }

  /** Sends what the server lacks. `signal` stops the upload of the model. */
  async update(status: Status, signal?: AbortSignal): Promise<void> {
    // Forgotten unless all goes well, since a failed request may be partly written.
    const known = this.remote;
    this.remote = undefined;
    const remote = known ?? (await this.open());
    const { info, data } = remote;
    const isComplete = data?.tags?.some(({ key }) => key === COMPLETE_TAG);
    if (isComplete && status === "FINISHED" && info.status === status) return;
    if (!known) await this.sendSettings(remote);
    // A resumed run is running before its first new point, and a run ends only after its last.
    if (status === "RUNNING") await this.sendStatus(remote, status);
    await this.sendMetrics(remote);
    await this.sendStatus(remote, status);
    if (status !== "RUNNING") await this.sendArtifacts(remote, signal);
    if (status === "FINISHED")
      await this.log(remote, "tags", [{ key: COMPLETE_TAG, value: "true" }]);
    this.remote = remote;
  }

  private async open(): Promise<RemoteRun> {
    const path = this.run.path(LINK_FILE);
    const save = (link: Link): void => writeWhole(path, `${toJson(versioned(link), 2)}\n`);
    if (!existsSync(path)) save({ folder_id: randomUUID() });
    const { folder_id, run_id } = withoutVersion(readMapping(path), path) as unknown as Link;
    const linked = run_id && (await this.server.find<{ run: RemoteRun }>("runs/get", { run_id }));
    if (linked && linked.run.info.lifecycle_stage === "active") return linked.run;
    const remote = await this.findOrCreate(folder_id);
    save({ folder_id, run_id: remote.info.run_id });
    // A new MLflow run also lacks what an earlier one was sent.
    if (run_id) this.unsent = undefined;
    return remote;
  }

  private async findOrCreate(folderId: string): Promise<RemoteRun> {
    const experiment_id = await this.experimentId();
    const { runs } = await this.server.post<{ runs?: RemoteRun[] }>("runs/search", {
      experiment_ids: [experiment_id],
      filter: `tags."${FOLDER_TAG}" = '${folderId}'`,
    });
    if (runs?.length) return runs[0];
    const created = await this.server.post<{ run: RemoteRun }>("runs/create", {
      experiment_id,
      run_name: basename(resolve(this.run.folder)),
      start_time: Date.now(),
      tags: [
        { key: FOLDER_TAG, value: folderId },
        { key: "cot_icl.key", value: runKey(this.run.args) },
      ],
    });
    return created.run;
  }

  private async experimentId(): Promise<string> {
    type Experiment = { experiment_id: string };
    const name = this.server.experimentName;
    const find = async (): Promise<Experiment | undefined> =>
      (
        await this.server.find<{ experiment: Experiment }>("experiments/get-by-name", {
          experiment_name: name,
        })
      )?.experiment;
    const create = (): Promise<Experiment> =>
      this.server.post<Experiment>("experiments/create", { name }).catch(async (error) => {
        // Another worker may have been first.
        const theirs = error.code === "RESOURCE_ALREADY_EXISTS" && (await find());
        return theirs || Promise.reject(error);
      });
    return ((await find()) ?? (await create())).experiment_id;
  }

  private async sendSettings(remote: RemoteRun): Promise<void> {
    const path = this.run.path("args.json");
    const { params, tags } = settingEntries(withoutVersion(readMapping(path), path));
    const sent = new Set(remote.data?.params?.map(({ key }) => key));
    const missing = params.filter(({ key }) => !sent.has(key));
    await this.log(remote, "params", missing);
    await this.log(remote, "tags", tags);
  }

  private async sendStatus({ info }: RemoteRun, status: Status): Promise<void> {
    if (info.status === status) return;
    const end_time = status === "RUNNING" ? undefined : Date.now();
    await this.server.post("runs/update", { run_id: info.run_id, status, end_time });
    info.status = status;
  }

  private async sendMetrics(remote: RemoteRun): Promise<void> {
    this.unsent ??= this.run.metrics().flatMap((line) => pointsOf(line, Date.now()));
    const count = this.unsent.length;
    // A resumed run takes some steps again, and MLflow cannot replace a point.
    const lastSteps = new Map(remote.data?.metrics?.map(({ key, step }) => [key, Number(step)]));
    const missing = this.unsent.filter(({ key, step }) => step > (lastSteps.get(key) ?? -1));
    await this.log(remote, "metrics", missing);
    this.unsent.splice(0, count);
  }

  private async sendArtifacts({ info }: RemoteRun, signal?: AbortSignal): Promise<void> {
    const root = /^mlflow-artifacts:\/+(.*)/.exec(info.artifact_uri)?.[1];
    if (root === undefined)
      throw new HttpError("it takes no artifacts for this experiment; see --serve-artifacts");
    for (const name of ["args.json", "metrics.jsonl"])
      await this.server.upload(this.run.path(name), `${root}/${name}`);
    if (!this.run.isFinished()) return;
    for (const name of readdirSync(this.run.path("final_model"), {
      recursive: true,
      encoding: "utf8",
    })) {
      const file = this.run.path(`final_model/${name}`);
      const path = name.split("/").map(encodeURIComponent).join("/");
      if (statSync(file).isFile())
        await this.server.upload(file, `${root}/final_model/${path}`, signal);
    }
  }

  private async log({ info }: RemoteRun, ...entries: Parameters<typeof batches>): Promise<void> {
    for (const batch of batches(...entries))
      await this.server.post("runs/log-batch", { run_id: info.run_id, ...batch });
  }
}
