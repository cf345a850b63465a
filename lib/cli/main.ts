/** The command line. Each command's code is loaded only when it runs, so that `generate` starts at once. */
import { Command, Option } from "commander";
import { LabError } from "../base/errors";
import { SPLITS } from "../generators/structure";
import { commaList, positiveWholeNumber, wholeNumber } from "./options";
import { note } from "./output";

const data = (): typeof import("./data-commands") => require("./data-commands");
const runs = (): typeof import("./run-commands") => require("./run-commands");
const sweeps = (): typeof import("./sweep-commands") => require("./sweep-commands");

const LONG = "go ahead even if it would take over a week here";

const program = new Command("cot-icl")
  .description("A lab for studying how transformers learn chain-of-thought in context.")
  .version(require("../../package.json").version)
  .option(
    "--plugin <file>",
    "run this TypeScript or JavaScript file first, for its registrations",
    (file) => require("../papers/find-card").loadModule(file),
  )
  .configureHelp({ showGlobalOptions: true })
  .addHelpText("after", "\n  cot-icl node FILE runs a program of your own under the lab's Node.");

program
  .command("generate <config>")
  .description("print prompts as JSON Lines")
  .option("--count <n>", "how many (default: the rest of the split)", wholeNumber)
  .option("--start <index>", "the first prompt", wholeNumber, 0)
  .addOption(new Option("--split <split>", "which prompts").choices(SPLITS).default("train"))
  .option("--truth", "add the examples, the processors and the CoT probability")
  .action((config, options) => data().generate(config, options));

program
  .command("world <config>")
  .description("print the embeddings, the pool and the fixed DAGs as JSON")
  .action((config) => data().world(config));

program
  .command("train <config>")
  .description("train a model, on several ranks under mpirun or srun; run again, it resumes")
  .option("--out <dir>", "the run folder (default: in the run store)")
  .option("--allow-long", LONG)
  .action((config, options) => runs().train(config, options));

/** With the options that choose evaluation prompts. */
function promptsCommand(usage: string): Command {
  return program
    .command(usage)
    .option("--dropped <list>", "demonstrations stripped of their chains (default: 0)", commaList)
    .option("--drop-order <order>", "random, first or last (default: random)")
    .option("--count <n>", "prompts (default: the run's n_eval_tasks)", wholeNumber)
    .option("--n-inputs <list>", "N, in place of the run's", commaList)
    .option("--n-parents <list>", "M, in place of the run's", commaList)
    .option("--chain-length <list>", "C, in place of the run's", commaList)
    .option("--n-examples <list>", "K, in place of the run's", commaList)
    .option("--by-example", "take each example of the context in turn as the query")
    .option("--processors <list>", "seen, or unseen in training (default: seen)", commaList)
    .option("--dags <list>", "seen, or unseen in training (default: seen)", commaList);
}

promptsCommand("bounds <config>")
  .description("print a task's floor, blind ceiling and ceiling, with no training")
  .action((config, options) => runs().bounds(config, options));

promptsCommand("eval <dir-or-config>")
  .description(
    "evaluate a run, or a config's untuned model; each value of a comma-separated list gets its own line",
  )
  .option("--checkpoint <step>", "a checkpoint in place of the final model", wholeNumber)
  .option("--modes <list>", "free, think or answer (default: free)", commaList)
  .option("--temperature <list>", "0 is greedy (default: the run's)", commaList)
  .option("--samples <list>", "replies in a majority vote (default: 1)", commaList)
  .option("--no-bounds", "skip the floor and the ceiling")
  .option("--server <url>", "an OpenAI-compatible server that has the model")
  .option("--server-model <name>", "which of the server's models (default: its only one)")
  .option("--concurrency <n>", "requests to the server at a time", positiveWholeNumber)
  .option("--timeout-seconds <n>", "for one request to the server", positiveWholeNumber)
  .option("--retries <n>", "of a failed request to the server", wholeNumber)
  .option("--predictions <file>", "also write each prompt's replies there, as JSON Lines")
  .action((folder, options) => runs().evaluate(folder, options));

function cardCommand(usage: string): Command {
  return program
    .command(usage)
    .option("--scale <name>", "smoke, laptop or paper (default: laptop)")
    .option("--seeds <list>", "in place of the card's", commaList)
    .option("--store <dir>", "the run store (default: COT_ICL_STORE, or runs)")
    .option("--retrain", "ignore the recorded results in data/")
    .option("--csv", "print CSV in place of JSON Lines");
}

cardCommand("sweep <card> [sbatch-options...]")
  .description("run a task card, by name or from a file, and print its results")
  .option("--workers <n>", "processes (default: one per core or GPU)", positiveWholeNumber)
  .option("--allow-long", LONG)
  .option("--dry-run", "list the runs with their parameters, memory and time")
  .option("--record", "retrain, and copy the results to data/")
  .addOption(
    new Option("--slurm", "submit a job array; options after -- go to sbatch").conflicts("record"),
  )
  .action((card, sbatchOptions, options) => sweeps().sweep(card, sbatchOptions, options));

cardCommand("status <card>")
  .description("show how far each run of a card is")
  .action((card, options) => sweeps().status(card, options));

program
  .command("runs")
  .description("list the run store: the settings that differ, the scores and the disk use")
  .option("--store <dir>", "the run store (default: COT_ICL_STORE, or runs)")
  .option("--delete <key>", "delete this run for good")
  .option("--csv", "print CSV in place of JSON Lines")
  .action((options) => sweeps().listRuns(options));

program
  .command("array-task <jobs> <index>", { hidden: true })
  .action((jobs, index) => sweeps().runArrayTask(jobs, wholeNumber(index)));

program
  .command("cards")
  .description("list the papers' task cards")
  .action(() => sweeps().listCards());

program
  .command("claims")
  .description("judge the papers' claims on the recorded results")
  .option("--json", "print an array of verdicts as JSON")
  .action((options) => require("./claims").claims(options));

program
  .command("doctor")
  .description("report versions, device and precision, and check the arithmetic")
  .action(() => require("./doctor").doctor());

program
  .command("lab [jupyter-options...]")
  .description("open JupyterLab on the first notebook")
  .allowUnknownOption()
  .action((jupyterOptions) => require("../jupyter/launcher").openLab(jupyterOptions));

program
  .command("notebooks [files...]")
  .description("execute the notebooks and write HTML to build/notebooks/")
  .option("--check", "fail if the outputs differ from the saved ones")
  .option("--update", "save the outputs into the notebooks")
  .action((files, options) =>
    require("../jupyter/execute").runNotebooks({
      ...options,
      files: files.length > 0 ? files : undefined,
    }),
  );

function fail(error: NodeJS.ErrnoException): never {
  // The reader has seen enough, as in `generate | head`.
  if (error.code === "EPIPE") process.exit(0);
  const isUsersToFix = error instanceof LabError || error.syscall !== undefined;
  note(isUsersToFix ? `error: ${error.message}` : String(error.stack));
  process.exit(1);
}

process.stdout.on("error", fail);
program.parseAsync().catch(fail);
