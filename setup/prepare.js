/** Builds dist/ when npm makes a package of a checkout or a git URL. It needs no environment. */
const { SETUP_LOCK } = require("./paths");
const { reportFailure } = require("./report");
const { runDueSteps } = require("./runner");

runDueSteps([require("./steps/packages"), require("./steps/library")], SETUP_LOCK).catch(
  reportFailure,
);
