/** What set-up tells the user. All of it goes to standard error, as standard output is for data. */

/** @param {string} message */
function report(message) {
  process.stderr.write(`cot-icl: ${message}\n`);
}

/** @param {unknown} error */
function reportFailure(error) {
  report(error instanceof Error ? error.message : String(error));
  process.exitCode = 1;
}

module.exports = { report, reportFailure };
