import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { useScratchFolder } from "./scratch.ts";

const CONDA = join(import.meta.dirname, "../../setup/conda.js");

// Logs its specs and makes the prefix. The spec "crash" kills set-up half way, once.
const FAKE_SOLVER = `#!/bin/sh
PATH=/usr/bin:/bin
while [ "$1" != --prefix ]; do shift; done
prefix=$2
shift 2
echo "$@" | tee -a "$prefix.log"
mkdir -p "$prefix/conda-meta"
case $1 in
  unsolvable) exit 1 ;;
  slow) sleep 1 ;;
  crash) mkdir "$prefix.crashed" && touch "$prefix/debris" && kill -KILL $PPID ;;
esac
exit 0
`;

describe("set-up of a conda environment", () => {
  const path = useScratchFolder();
  const solves = () => readFileSync(path("env.log"), "utf8").trim().split("\n");

  async function create(...specs: string[]) {
    const child = spawn(process.execPath, [CONDA, path("env"), ...specs], {
      env: { PATH: path() },
    });
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "exit"),
    ]);
    return { stdout, stderr, status };
  }

  beforeEach(() => writeFileSync(path("micromamba"), FAKE_SOLVER, { mode: 0o755 }));

  it("keeps progress off standard output, and is silent once done", async () => {
    const first = await create("a=1");
    assert.equal(first.stdout, "");
    assert.match(first.stderr, /Creating/);
    assert.deepEqual(await create("a=1"), { stdout: "", stderr: "", status: 0 });
    assert.deepEqual(solves(), ["a=1"]);
  });

  it("runs again when a spec changes or the result is gone", async () => {
    await create("a=1");
    await create("a=2");
    rmSync(path("env"), { recursive: true });
    await create("a=2");
    assert.deepEqual(solves(), ["a=1", "a=2", "a=2"]);
  });

  it("does not take a failure for done", async () => {
    assert.equal((await create("unsolvable")).status, 1);
    assert.equal((await create("unsolvable")).status, 1);
  });

  it("starts afresh after being killed, without waiting for its old lock", async () => {
    assert.equal((await create("crash")).status, null);
    const { status, stderr } = await create("crash");
    assert.equal(status, 0);
    assert.doesNotMatch(stderr, /Waiting/);
    assert.equal(solves().length, 2);
    assert.ok(!existsSync(path("env", "debris")));
  });

  it("does the work once when started several times together", async () => {
    const results = await Promise.all([create("slow"), create("slow"), create("slow")]);
    assert.deepEqual(
      results.map(({ status }) => status),
      [0, 0, 0],
    );
    assert.deepEqual(solves(), ["slow"]);
  });

  it("leaves alone a folder that it did not make", async () => {
    mkdirSync(path("env"));
    writeFileSync(path("env", "thesis.tex"), "");
    assert.equal((await create("a=1")).status, 1);
    assert.ok(existsSync(path("env", "thesis.tex")));
  });

  it("says in one line what to install when there is no solver", async () => {
    rmSync(path("micromamba"));
    const { status, stderr } = await create("a=1");
    assert.equal(status, 1);
    assert.match(stderr, /\ncot-icl: Install micromamba.*\n$/);
  });
});
