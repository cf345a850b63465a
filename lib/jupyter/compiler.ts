/** tslab's compiler, which is TypeScript 5.0, set up to take what `cot-icl node` takes. */
import { dirname, join } from "node:path";
import type { Converter } from "tslab/dist/converter";
import type * as TypeScript from "typescript";
import { OWN_PACKAGES } from "../files/own-packages";
import { PACKAGE_ROOT } from "./environment";

const FORK = require.resolve("@tslab/typescript-for-tslab", { paths: [require.resolve("tslab")] });
export const ts: typeof TypeScript = require(FORK);

/** Declarations of newer built-ins, from the lab's own TypeScript. The rest of its library needs a newer checker. */
const BUILT_INS = [
  ...[
    "es2023.array",
    "es2024.object",
    "es2024.collection",
    "es2024.promise",
    "es2024.string",
    "esnext.array",
    "esnext.collection",
  ].map((name) => join(dirname(require.resolve("typescript")), `lib.${name}.d.ts`)),
  join(PACKAGE_ROOT, "setup", "cell-built-ins.d.ts"),
];
const FOR_AWAIT_OUTSIDE_FUNCTION = 1103;

/** The cell that the compiler has read last. */
export interface CompiledCell {
  source: TypeScript.SourceFile;
  checker: TypeScript.TypeChecker;
}

export const isLocalTypeScript = (name: string): boolean => /^\..*\.m?ts$/.test(name);

/** For the imports of packages, which the compiler would read again for every cell and every Tab. */
const packageImports = ts.createModuleResolutionCache(process.cwd(), (name) => name);

const resolveModules: TypeScript.ProgramHost<never>["resolveModuleNameLiterals"] = (
  names,
  importer,
  _,
  options,
) =>
  names.map(({ text }) => {
    const own = OWN_PACKAGES.get(text)?.types;
    if (own)
      return {
        resolvedModule: {
          resolvedFileName: own,
          extension: ts.Extension.Dts,
          isExternalLibraryImport: true,
        },
      };
    const asNode = { ...options, moduleResolution: ts.ModuleResolutionKind.Bundler };
    const cache = /node_modules|\/dist\//.test(importer) ? packageImports : undefined;
    const found =
      ts.resolveModuleName(text, importer, asNode, ts.sys, cache).resolvedModule ??
      ts.resolveModuleName(text, importer, options, ts.sys).resolvedModule;
    // Node runs a file that is named with its extension, so tslab is told that it is not its own to compile.
    const isNodes = found && isLocalTypeScript(text);
    return {
      resolvedModule: isNodes
        ? { ...found, resolvedUsingTsExtension: false, isExternalLibraryImport: true }
        : found,
    };
  });

/** tslab would turn `import()` into `require`, which cannot load every ES module. */
const keepDynamicImports: TypeScript.TransformerFactory<TypeScript.SourceFile> = (context) => {
  const visit = (node: TypeScript.Node): TypeScript.Node => {
    const visited = ts.visitEachChild(node, visit, context);
    const isImport =
      ts.isCallExpression(visited) && visited.expression.kind === ts.SyntaxKind.ImportKeyword;
    return isImport
      ? ts.factory.createCallExpression(
          ts.factory.createIdentifier("__tslab__.load"),
          undefined,
          visited.arguments,
        )
      : visited;
  };
  return (source) => visit(source) as TypeScript.SourceFile;
};

/** Outside any function. tslab looks only for `await` expressions there. */
function hasForAwait(node: TypeScript.Node): boolean {
  if (ts.isFunctionLike(node)) return false;
  return Boolean(
    (ts.isForOfStatement(node) && node.awaitModifier) || node.forEachChild(hasForAwait),
  );
}

/** `review` gets the compiler's complaints about a cell, and returns those to show. */
export function createCompiler(
  review: (complaints: TypeScript.Diagnostic[], cell: CompiledCell) => TypeScript.Diagnostic[],
): { converter: Converter; lastCell(): CompiledCell } {
  let program: () => TypeScript.Program;
  const lastCell = (): CompiledCell => ({
    source: program().getSourceFile(join(process.cwd(), "__tslab__.ts"))!,
    checker: program().getTypeChecker(),
  });
  const fork = ts as typeof ts & {
    getPreEmitDiagnosticsOfFiles(...args: unknown[]): TypeScript.Diagnostic[];
  };
  // The converter takes its copy of these as it loads.
  require.cache[FORK]!.exports = {
    ...ts,
    createWatchProgram(
      host: TypeScript.WatchCompilerHostOfFilesAndCompilerOptions<TypeScript.BuilderProgram>,
    ) {
      const watch = ts.createWatchProgram(
        Object.assign(host, {
          rootFiles: [...host.rootFiles, ...BUILT_INS],
          resolveModuleNameLiterals: resolveModules,
        }),
      );
      program = () => watch.getProgram().getProgram();
      return watch;
    },
    transpileModule: (code: string, options: TypeScript.TranspileOptions) =>
      ts.transpileModule(code, { ...options, transformers: { before: [keepDynamicImports] } }),
    getPreEmitDiagnosticsOfFiles(...args: unknown[]) {
      const all = fork.getPreEmitDiagnosticsOfFiles(...args);
      return review(
        all.filter(({ code }) => code !== FOR_AWAIT_OUTSIDE_FUNCTION),
        lastCell(),
      );
    },
  };
  const plain = (
    require("tslab/dist/converter") as typeof import("tslab/dist/converter")
  ).createConverter();
  const convert: Converter["convert"] = (declarations, source) => {
    const result = plain.convert(declarations, source);
    return {
      ...result,
      hasToplevelAwait: result.hasToplevelAwait || hasForAwait(lastCell().source),
    };
  };
  return { converter: { ...plain, convert }, lastCell };
}

/** The innermost node at a place of the source. */
export function nodeAt(node: TypeScript.Node, place: number): TypeScript.Node {
  const child = node.forEachChild((each) =>
    each.getStart() <= place && place < each.end ? each : undefined,
  );
  return child ? nodeAt(child, place) : node;
}
