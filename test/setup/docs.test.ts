import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT = join(import.meta.dirname, "..", "..");
const PAGES = [".", "data", "docs", "notebooks"].flatMap((folder) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => /\.(md|ipynb)$/.test(name))
    .map((name) => join(folder, name)),
);

function markdownOf(page) {
  const text = readFileSync(join(ROOT, page), "utf8");
  if (page.endsWith(".md")) return text;
  const cells = JSON.parse(text).cells.filter(({ cell_type }) => cell_type === "markdown");
  return cells.map(({ source }) => source.join("")).join("\n");
}

function anchorsOf(page) {
  return [...markdownOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

describe("the docs and notebooks", () => {
  it("link only to files and headings that exist", () => {
    const links = PAGES.flatMap((page) =>
      [...markdownOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#(?:cell-id=)?([^)]*))?\)/g)].map(
        ([, file, anchor]) => ({ page, target: file ? join(dirname(page), file) : page, anchor }),
      ),
    );
    assert.ok(links.length > 100);
    const broken = links.filter(
      ({ target, anchor }) =>
        !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
    );
    assert.deepEqual(broken, []);
  });
});
