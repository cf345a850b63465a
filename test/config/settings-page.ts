/** docs/settings.md, made from the schema. Run this file to rewrite the page. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { SETTING_GROUPS } from "../../dist/config/schema.js";

const INTRODUCTION = `# Settings

The same names serve \`new Args({...})\`, a YAML or JSON config file, and a task card. The defaults are
the papers' settings. This page is made from \`lib/config/schema.ts\`.

- Where a list is allowed, each prompt draws one of its values, uniformly.
- Files are UTF-8. Numbers may be quoted or grouped as \`3_200_000\`; infinity is \`Infinity\`, \`inf\` or \`.inf\`.
- The \`args.json\` of the papers' Python implementation is a valid config. Its \`n_input_choices\`,
  \`n_parent_choices\`, \`chain_length_choices\`, \`n_example_choices\` and \`ablation_fixed_H\` are
  translated, and its token ids are checked against \`vocab_size\`.
- The housekeeping settings are no part of a run's identity: changing them retrains nothing.
`;

function allowed(field) {
  return field.meta()?.allowed ?? allowed(field.unwrap());
}

function row([name, field]) {
  const value = field.parse(undefined);
  const shown = value === undefined ? "" : `\`${JSON.stringify(value).replaceAll(",", ", ")}\``;
  return `| \`${name}\` | ${shown} | ${allowed(field)} | ${field.description} |\n`;
}

export function settingsPage() {
  const sections = Object.entries(SETTING_GROUPS).map(([group, fields]) => {
    const title = group[0].toUpperCase() + group.slice(1);
    const header = "| Setting | Default | Allowed | Meaning |\n| --- | --- | --- | --- |\n";
    return `\n## ${title}\n\n<!-- prettier-ignore -->\n${header}${Object.entries(fields).map(row).join("")}`;
  });
  return INTRODUCTION + sections.join("");
}

if (import.meta.main)
  writeFileSync(join(import.meta.dirname, "..", "..", "docs", "settings.md"), settingsPage());
