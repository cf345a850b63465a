/** Times us and the peer in alternation, each in a process of its own, on the same cores. */
import { spawn, type ChildProcessByStdio } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { median } from "simple-statistics";
import { peerPython } from "./peer-environment.ts";
import type { Timing } from "./worker.ts";

/** Freed buffers stay with the process, as ours do, in place of being faulted in again at each step. */
const PEER_MALLOC = { MALLOC_TRIM_THRESHOLD_: "17179869184", MALLOC_MMAP_THRESHOLD_: "2147483648" };

export class Side {
  private readonly child: ChildProcessByStdio<Writable, Readable, null>;
  private readonly lines: AsyncIterator<string>;
  private readonly ending: Promise<unknown>;

  constructor(who: "ours" | "peer", job: object, threads: number) {
    const [program, script] =
      who === "ours" ? [process.execPath, "worker.ts"] : [peerPython(), "peer.py"];
    this.child = spawn(program, [join(import.meta.dirname, script)], {
      env: { ...process.env, ...(who === "peer" && PEER_MALLOC), COT_ICL_THREADS: String(threads) },
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.ending = once(this.child, "exit").then(([code, signal]) => signal ?? code);
    this.child.stdin.write(`${JSON.stringify(job)}\n`);
    this.lines = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
  }

  async time(): Promise<Timing> {
    this.child.kill("SIGCONT");
    this.child.stdin.write("\n");
    const { value, done } = await this.lines.next();
    if (done) throw new Error(`${this.child.spawnargs.join(" ")} ended with ${await this.ending}.`);
    // Idle threads spin for a while, which would slow the other side.
    this.child.kill("SIGSTOP");
    return JSON.parse(value);
  }

  close(): void {
    this.child.kill("SIGKILL");
  }
}

export interface Measured {
  /** Median milliseconds for a unit of work. */
  ms: number;
  range: [number, number];
  peak_mib?: number;
  check?: number | null;
}

export function measured(times: number[]): Measured {
  return { ms: median(times), range: [Math.min(...times), Math.max(...times)] };
}

export interface Entrant {
  who: "ours" | "peer";
  job: object;
  /** Steps or prompts in one timing. */
  units: number;
}

export async function contest(
  entrants: Entrant[],
  threads: number,
  rounds: number,
): Promise<Measured[]> {
  const sides = entrants.map(({ who, job }) => new Side(who, job, threads));
  try {
    const timings = sides.map((): Timing[] => []);
    // The first round warms up and is not counted.
    for (let round = 0; round <= rounds; round++)
      for (const [i, side] of sides.entries()) timings[i].push(await side.time());
    return timings.map(([, ...counted], i) => {
      const times = counted.map(({ seconds }) => (1000 * seconds) / entrants[i].units);
      const { peak_bytes, check } = counted[counted.length - 1];
      return {
        ...measured(times),
        peak_mib: Math.round(peak_bytes / 2 ** 20),
        check,
      };
    });
  } finally {
    for (const side of sides) side.close();
  }
}
