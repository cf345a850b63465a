/** A single-node Slurm with its key, settings and state in a scratch folder. */
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "./jobs.ts";

const settings = (folder, host) => `
ClusterName=check
SlurmctldHost=${host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=${folder}/munge.socket
StateSaveLocation=${folder}/state
SlurmdSpoolDir=${folder}/spool
SlurmctldPidFile=${folder}/slurmctld.pid
SlurmdPidFile=${folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=10
MaxArraySize=2
NodeName=${host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES
`;

export function slurm(program, ...args) {
  return execFileSync(program, args, { encoding: "utf8" }).trim();
}

/** Points Slurm's commands at the new cluster, and returns the function that stops it. */
export async function startSlurm() {
  // Slurm's settings cannot hold a path with spaces, as scratch() gives.
  const folder = mkdtempSync(join(tmpdir(), "cot-icl-slurm-"));
  const daemons = [];
  const start = (program, ...args) =>
    daemons.push(spawn(program, args, { cwd: folder, stdio: "ignore" }));

  writeFileSync(join(folder, "munge.key"), randomBytes(128), { mode: 0o600 });
  const files = { socket: "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed" };
  const paths = Object.entries(files).map(([option, end]) => `--${option}=${folder}/munge.${end}`);
  // --force accepts a socket in a folder that only its owner can enter.
  start("munged", "--foreground", "--force", ...paths);
  await until("munged listens", () => existsSync(join(folder, "munge.socket")));

  process.env.SLURM_CONF = join(folder, "slurm.conf");
  writeFileSync(process.env.SLURM_CONF, settings(folder, hostname().split(".")[0]));
  start("slurmctld", "-D");
  start("slurmd", "-D");
  await until("the node is idle", () => spawnSync("sinfo").stdout.includes(" idle "));

  return async () => {
    for (const daemon of daemons.reverse()) if (daemon.kill()) await once(daemon, "exit");
    rmSync(folder, { recursive: true });
  };
}
