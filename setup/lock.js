/**
 * A lock that a killed holder does not keep. Set-up runs before any package is installed, so it
 * cannot use a library's. Each contender leaves a ticket, and holds the lock if it sees no other.
 */
const fs = require("node:fs");
const { hostname } = require("node:os");
const { join } = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { report } = require("./report");

const HEARTBEAT_MS = 2_000;
const ABANDONED_MS = 60_000;
const RETRY_MS = 500;

/** @param {number} pid */
function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === "EPERM";
  }
}

/**
 * On a shared disk, the heartbeat is all that shows of a process on another host.
 * @param {string} folder
 * @param {string} ticket
 */
function isLive(folder, ticket) {
  const [pid, host] = ticket.split("@");
  const heartbeat = fs.statSync(join(folder, ticket), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return Date.now() - heartbeat < ABANDONED_MS && (host !== hostname() || isRunning(Number(pid)));
}

/**
 * @template T
 * @param {string} folder
 * @param {() => Promise<T>} work
 */
async function withLock(folder, work) {
  const ticket = `${process.pid}@${hostname()}`;
  const leaveTicket = () => fs.writeFileSync(join(folder, ticket), "");
  const takeTicketBack = () => fs.rmSync(join(folder, ticket), { force: true });

  fs.mkdirSync(folder, { recursive: true });
  for (let attempt = 0; ; attempt++) {
    leaveTicket();
    const rival = fs.readdirSync(folder).find((other) => other !== ticket && isLive(folder, other));
    if (!rival) break;
    takeTicketBack();
    if (attempt === 0) report(`Waiting for another set-up (process ${rival})`);
    await sleep(Math.random() * RETRY_MS);
  }

  const heartbeat = setInterval(leaveTicket, HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    takeTicketBack();
  }
}

module.exports = { withLock };
