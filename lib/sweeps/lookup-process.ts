/** The other end of `lookUpNow`. */
import "../engine/environment";
import { createWriteStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { deserialize, serialize } from "node:v8";
import { messageOf } from "../base/errors";
import { lookUpAll } from "./lookup";
import { unpackJob } from "./packed-job";

async function answer(): Promise<void> {
  const { jobs, retrain } = deserialize(await buffer(process.stdin));
  createWriteStream("", { fd: 3 }).end(serialize(await lookUpAll(jobs.map(unpackJob), retrain)));
}

answer().catch((error) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
