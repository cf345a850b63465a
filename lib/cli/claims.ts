import { toJson } from "../base/stored";
import { effectText } from "../display/sentences";
import { judgeClaims } from "../papers/claims";
import { print } from "./output";

export function claims({ json }: { json?: boolean }): Promise<void> {
  const judgements = judgeClaims();
  if (json) return print(`${toJson(judgements, 2)}\n`);
  const blocks = judgements.map(({ id, verdict, finding, effects, seeds, figure }) =>
    [
      `${id}: ${verdict}`,
      `  The paper: ${finding}`,
      ...effects.map((effect) => `  ${effect.effect}: ${effectText(effect)}`),
      `  Seeds ${seeds.join(", ")}; notebooks/${figure}\n`,
    ].join("\n"),
  );
  return print(blocks.join("\n"));
}
