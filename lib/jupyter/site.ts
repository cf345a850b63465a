/** Executed notebooks as a folder of web pages that need no network. */
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { escapeHtml } from "../display/html";
import { copyFigureScripts, runJupyter } from "./environment";
import { notebookText, titleOf, type Notebook } from "./notebook-file";

const INDEX = "index.html";
const KATEX_FILES = ["katex.min.css", "fonts"];
const MATHS = [
  ["$$", "$$", true],
  ["\\[", "\\]", true],
  ["$", "$", false],
  ["\\(", "\\)", false],
];

/** JupyterLab's look, without the scripts that it takes from CDNs, and fit for a narrow screen. */
const TEMPLATE = String.raw`{% extends "lab/index.html.j2" %}
{% block html_head_js %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
{% block html_head_js_mathjax %}<link rel="stylesheet" href="assets/katex/katex.min.css">{% endblock %}
{% block html_head_css %}
<link rel="icon" href="data:,">
<style>
main { max-width: 1080px; margin: auto; }
nav { display: flex; flex-wrap: wrap; gap: 4px 24px; font: 14px var(--jp-content-font-family); padding: 12px; }
nav a { color: var(--jp-content-link-color); }
.jp-InputPrompt, .jp-OutputPrompt, .jp-Collapser { display: none !important; }
.jp-InputArea, .jp-OutputArea-child, .jp-InputArea-editor, .jp-OutputArea-output, .jp-RenderedMarkdown { display: block !important; }
.jp-RenderedHTMLCommon, .jp-RenderedImage, .jp-InputArea-editor, .highlight { overflow-x: auto !important; }
.jp-RenderedHTMLCommon { padding-right: 0 !important; }
.jp-RenderedHTMLCommon table { table-layout: auto !important; }
.jp-RenderedMarkdown td { max-width: none !important; }
.jp-RenderedImage img { max-width: max(100%, 640px) !important; }
@media (max-width: 600px) {
  body.jp-Notebook { padding: 8px !important; }
  .jp-RenderedMarkdown td { padding: 6px 4px !important; overflow-wrap: anywhere; }
  .jp-RenderedMarkdown td:first-child { min-width: 8.5em; }
}
</style>
{% endblock %}
`;

export function pageName(file: string): string {
  return `${basename(file, ".ipynb")}.html`;
}

/** Links to notebooks lead to their pages; other relative links still reach the files they meant. */
function relinked(html: string, pathToSource: string): string {
  const relativeLink = /(<a [^>]*?href=")(?![a-z][\w+.-]*:|[/#])([^"#]+)/gi;
  return html.replace(relativeLink, (_, opening: string, target: string) => {
    if (target.endsWith(".ipynb")) return opening + pageName(target);
    return `${opening}${encodeURI(pathToSource)}/${target}`;
  });
}

/** Typesets the maths now, so that the page needs no script for it, and adds the way to the other pages. */
function finished(html: string, neighbours: { label: string; page: string }[]): string {
  const { JSDOM, VirtualConsole } = require("jsdom") as typeof import("jsdom");
  // jsdom would complain of CSS that it does not know.
  const page = new JSDOM(html, {
    runScripts: "outside-only",
    virtualConsole: new VirtualConsole(),
  });
  const { window } = page;
  for (const script of ["katex.min.js", "contrib/auto-render.min.js"])
    window.eval(readFileSync(join(dirname(require.resolve("katex")), script), "utf8"));
  const delimiters = MATHS.map(([left, right, display]) => ({ left, right, display }));
  for (const prose of window.document.querySelectorAll(".jp-RenderedMarkdown"))
    window.renderMathInElement(prose, { delimiters, throwOnError: false });
  // nbconvert describes no image. A figure's title is in the output that follows it.
  for (const data of window.document.querySelectorAll<HTMLElement>("cot-icl-figure [data-payload]"))
    data
      .closest(".jp-OutputArea-child")
      ?.previousElementSibling?.querySelector("img")
      ?.setAttribute("alt", JSON.parse(data.dataset.payload!).title);
  const links = neighbours.map(
    ({ label, page }) =>
      `<a href="${escapeHtml(encodeURIComponent(page))}">${escapeHtml(label)}</a>`,
  );
  for (const place of ["afterbegin", "beforeend"] as const)
    window.document
      .querySelector("main")!
      .insertAdjacentHTML(place, `<nav>${links.join("")}</nav>`);
  return page.serialize();
}

function copyAssets(site: string): void {
  copyFigureScripts(join(site, "assets"));
  const katex = dirname(require.resolve("katex"));
  for (const name of KATEX_FILES) {
    cpSync(join(katex, name), join(site, "assets", "katex", name), { recursive: true });
  }
}

/** Lists every page in the folder, so that exporting one notebook keeps the others. */
function writeIndex(site: string): void {
  const pages = readdirSync(site).filter((name) => name.endsWith(".html") && name !== INDEX);
  const items = pages.sort().map((name) => {
    const title = /<title>(.*?)<\/title>/s.exec(readFileSync(join(site, name), "utf8"))?.[1];
    return `<li><a href="${escapeHtml(encodeURIComponent(name))}">${title ?? escapeHtml(name)}</a></li>`;
  });
  writeFileSync(
    join(site, INDEX),
    `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>CoT-ICL Lab</title>
<link rel="icon" href="data:,">
<style>body { font: 17px/1.9 system-ui, sans-serif; max-width: 42em; margin: 3em auto; padding: 0 1em; }</style>
<h1>CoT-ICL Lab</h1>
<p>How transformers learn chain-of-thought from in-context examples. The notebooks, in reading order:</p>
<ul>
${items.join("\n")}
</ul>
</html>
`,
  );
}

/** Writes a page for each notebook, given by the file it came from, and returns the index page. */
export async function writeSite(site: string, notebooks: Map<string, Notebook>): Promise<string> {
  const draft = mkdtempSync(join(tmpdir(), "cot-icl-site-"));
  try {
    const template = join(draft, "offline.html.j2");
    writeFileSync(template, TEMPLATE);
    const copies = [...notebooks].map(([file, notebook]) => {
      const copy = join(draft, basename(file));
      const metadata = { ...notebook.metadata, title: titleOf(notebook) };
      writeFileSync(copy, notebookText({ ...notebook, metadata }));
      return copy;
    });
    await runJupyter("nbconvert", ["--to=html", `--template-file=${template}`, ...copies]);

    mkdirSync(site, { recursive: true });
    const files = [...notebooks.keys()].sort();
    const linkTo = (
      file: string | undefined,
      label: (title: string) => string,
    ): { label: string; page: string }[] =>
      file
        ? [{ label: label(titleOf(notebooks.get(file)!) ?? basename(file)), page: pageName(file) }]
        : [];
    for (const [i, file] of files.entries()) {
      const html = relinked(
        readFileSync(join(draft, pageName(file)), "utf8"),
        relative(site, dirname(file)),
      );
      const neighbours = [
        { label: "All notebooks", page: INDEX },
        ...linkTo(files[i - 1], (title) => `← ${title}`),
        ...linkTo(files[i + 1], (title) => `${title} →`),
      ];
      writeFileSync(join(site, pageName(file)), finished(html, neighbours));
    }
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  copyAssets(site);
  writeIndex(site);
  return join(site, INDEX);
}
