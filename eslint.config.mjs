import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import { builtinModules } from "node:module";
import typescript from "typescript-eslint";

/** These folders also run in the browser, so they use neither Node nor TensorFlow. */
const PORTABLE = ["base", "config", "generators", "recipes", "prompts"];
/** A folder of lib/ imports only from those before it. */
const FOLDERS = [
  ...PORTABLE,
  "files",
  "engine",
  "models",
  "huggingface",
  "training",
  "runs",
  "evaluation",
  "analysis",
  "tables",
  "sweeps",
  "papers",
  "display",
  "jupyter",
  "cli",
];

const MODULE_NAME = `:matches(${[
  "ImportDeclaration > .source",
  "ImportExpression > .source",
  "ExportNamedDeclaration > .source",
  "ExportAllDeclaration > .source",
  "CallExpression[callee.name='require'] > .arguments",
].join(", ")})`;

function forbidImports(pattern, message) {
  // A selector's regular expression cannot hold a slash.
  return { selector: `${MODULE_NAME}[value=/${pattern.replaceAll("/", "\\x2f")}/]`, message };
}

function importOrder(folder, index) {
  const bans = FOLDERS.slice(index + 1).map((later) =>
    forbidImports(
      `^(\\.\\./)+${later}(/|$)`,
      `${folder}/ comes before ${later}/, so it cannot import it.`,
    ),
  );
  const rules = {};
  if (PORTABLE.includes(folder)) {
    const message = `${folder}/ runs in the browser too: it cannot use Node or TensorFlow.`;
    bans.push(
      forbidImports(`^(node:|@tensorflow/|danfojs|(${builtinModules.join("|")})$)`, message),
    );
    rules["no-restricted-globals"] = [
      "error",
      ...["process", "Buffer", "__dirname"].map((name) => ({ name, message })),
    ];
  }
  return {
    files: [`lib/${folder}/**/*.ts`],
    rules: { ...rules, "no-restricted-syntax": ["error", ...bans] },
  };
}

export default defineConfig(
  globalIgnores(["dist", "build", "runs", ".cot-icl"]),
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["lib/**/*.ts", "bench/**/*.ts"],
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    },
  },
  {
    // lib/ loads heavy packages on first use; setup/ is plain CommonJS.
    files: ["lib/**", "setup/**"],
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  {
    files: ["setup/*.d.ts"],
    rules: {
      "@typescript-eslint/no-empty-object-type": "off",
      "@typescript-eslint/no-unused-vars": "off",
    },
  },
  FOLDERS.map(importOrder),
);
