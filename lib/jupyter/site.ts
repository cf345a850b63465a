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
const KATEX_FILES = ["katex.min.css", "katex.min.js", "contrib/auto-render.min.js", "fonts"];

/** JupyterLab's look, with KaTeX from assets/ in place of the scripts that it takes from CDNs. */
const TEMPLATE = String.raw`{% extends "lab/index.html.j2" %}
{% block html_head_js %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
{% block html_head_js_mathjax %}
<link rel="stylesheet" href="assets/katex/katex.min.css">
<script src="assets/katex/katex.min.js"></script>
<script src="assets/katex/contrib/auto-render.min.js"></script>
<script>
addEventListener("DOMContentLoaded", () => {
  const delimiters = [["$$", "$$", true], ["\\[", "\\]", true], ["$", "$", false], ["\\(", "\\)", false]]
    .map(([left, right, display]) => ({ left, right, display }));
  for (const prose of document.querySelectorAll(".jp-RenderedMarkdown")) {
    renderMathInElement(prose, { delimiters, throwOnError: false });
  }
});
</script>
{% endblock %}
{% block html_head_css %}
<link rel="icon" href="data:,">
<style>
main { max-width: 1080px; margin: auto; }
nav { font: 14px var(--jp-content-font-family); padding: 8px 12px; }
nav a { color: var(--jp-content-link-color); }
.jp-InputPrompt, .jp-OutputPrompt { display: none !important; }
</style>
{% endblock %}
{% block body_header %}{{ super() }}<nav><a href="${INDEX}">All notebooks</a></nav>{% endblock %}
`;

export function pageName(file: string): string {
  return `${basename(file, ".ipynb")}.html`;
}

/** Links to notebooks lead to their pages; other relative links still reach the files they meant. */
function relinked(html: string, pathToSource: string): string {
  const relativeLink = /(<a [^>]*?href=")(?![a-z][\w+.-]*:|[/#])([^"#]+)/gi;
  return html.replace(relativeLink, (whole, opening: string, target: string) => {
    if (target === INDEX) return whole;
    if (target.endsWith(".ipynb")) return opening + pageName(target);
    return `${opening}${encodeURI(pathToSource)}/${target}`;
  });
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
    for (const file of notebooks.keys()) {
      const html = readFileSync(join(draft, pageName(file)), "utf8");
      writeFileSync(join(site, pageName(file)), relinked(html, relative(site, dirname(file))));
    }
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  copyAssets(site);
  writeIndex(site);
  return join(site, INDEX);
}
