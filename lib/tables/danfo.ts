/** danfo with our fixes. Cells and programs get this module when they import "danfojs-node". */
import { backend } from "../engine/backend";
import { mendDanfo } from "./danfo-fixes";

// danfo loads TensorFlow, which has to find our options set.
backend();
mendDanfo();

module.exports = require("danfojs-node/dist/danfojs-node/src");
