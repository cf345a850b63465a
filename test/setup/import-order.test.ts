import assert from "node:assert/strict";
import { ESLint } from "eslint";

describe("the import order of lib/", () => {
  const eslint = new ESLint();
  const cases = [
    ["models", 'import "../engine/backend";', true],
    ["engine", 'import "node:fs";', true],
    ["engine", 'import "../models/llama";', false],
    ["display/widgets", 'export * from "../../cli/main";', false],
    ["training", 'require("../tables/frames");', false],
    ["prompts", 'import "fs";', false],
    ["config", 'void import("@tensorflow/tfjs-core");', false],
    ["recipes", "process.exit();", false],
  ] as const;

  for (const [folder, code, isAllowed] of cases) {
    it(`${isAllowed ? "allows" : "refuses"} in ${folder}/: ${code}`, async () => {
      const [{ messages }] = await eslint.lintText(code, { filePath: `lib/${folder}/example.ts` });
      const refusals = messages.map(({ ruleId }) => ruleId?.startsWith("no-restricted-"));
      assert.deepEqual(refusals, isAllowed ? [] : [true]);
    });
  }
});
