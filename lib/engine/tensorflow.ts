/** What cells and programs get when they import "@tensorflow/tfjs-node-gpu": the copy that the lab itself uses. */
import { backend } from "./backend";

backend();

module.exports = require("@tensorflow/tfjs-node");
