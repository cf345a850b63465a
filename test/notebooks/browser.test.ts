import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import pRetry from "p-retry";
import { chromium } from "playwright-core";
import { runNotebooks } from "../../dist/jupyter/execute.js";
import { TINY } from "../helpers.ts";
import { ROOT, useWorkspace, writeNotebook } from "./workspace.ts";

const CHROMIUM = process.env.PATH.split(delimiter)
  .flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((n) => join(folder, n)),
  )
  .find((path) => existsSync(path));
const TOUR = join(ROOT, "notebooks", "01-tour.ipynb");

const figureCell = (title) =>
  `import { exploreDag, plot } from "cot-icl-lab"; ` +
  `plot([{ a: 1, b: 2 }, { a: 2, b: 3 }], { x: "a", y: "b", title: "${title}" }); exploreDag();`;

/** Resolves with the address, token included, that JupyterLab prints. */
function addressOf(lab) {
  let log = "";
  return new Promise((resolve, reject) => {
    lab.stderr.on("data", (chunk) => {
      const address = /http:\/\/127\.0\.0\.1:\d+\/\S*\?token=[0-9a-f]+\s/.exec((log += chunk));
      if (address) resolve(new URL(address[0]));
    });
    lab.on("exit", () => reject(new Error(`JupyterLab stopped:\n${log}`)));
  });
}

/** By keyboard, from three chain tokens to four. */
async function lengthenChain(page) {
  const widget = page.locator("cot-icl-widget:visible").first();
  await widget.getByRole("slider", { name: "Chain length C" }).press("ArrowRight");
  await widget.locator("svg").getByText("y4").waitFor();
}

describe("in a browser", function () {
  this.timeout(240_000);
  const workspace = useWorkspace();
  let browser, page, requested;

  before(async function () {
    if (!CHROMIUM) {
      console.log("    Skipping the browser tests: there is no chromium on PATH.");
      this.skip();
    }
    browser = await chromium.launch({ executablePath: CHROMIUM });
    const file = writeNotebook(join(workspace.folder, "mine.ipynb"), [
      figureCell("Before"),
      { cell_type: "markdown", source: "# My page\n$\\frac{1}{2}$ [Again](mine.ipynb#My-page)" },
    ]);
    const scoreboard = join(workspace.folder, "09-scoreboard.ipynb");
    for (const name of ["09-scoreboard.ipynb", "07-generalization.ipynb"])
      copyFileSync(join(ROOT, "notebooks", name), join(workspace.folder, name));
    await runNotebooks({
      files: [file, scoreboard],
      update: true,
      out: join(workspace.folder, "site"),
    });
  });
  after(() => browser?.close());

  /** A page that can reach only addresses with this beginning, and notes the others. */
  async function openPage(allowed, options = {}) {
    page = await browser.newPage({ viewport: { width: 1400, height: 1200 }, ...options });
    page.setDefaultTimeout(40_000);
    requested = [];
    await page.route(
      (url) => !url.href.startsWith(allowed),
      (route) => {
        requested.push(route.request().url());
        return route.abort();
      },
    );
  }
  afterEach(() => page?.close());

  describe("the exported HTML", () => {
    const index = () => pathToFileURL(join(workspace.folder, "site", "index.html")).href;

    it("has live figures, formulas and links, with no network", async () => {
      await openPage("file:");
      await page.goto(index());
      await page.getByRole("link", { name: "My page" }).click();
      await page.locator(".main-svg").getByText("Before").waitFor();
      await page.locator(".katex .mfrac").waitFor();
      await lengthenChain(page);
      const link = await page.getByRole("link", { name: "Again" }).getAttribute("href");
      assert.equal(link, "mine.html#My-page");
      assert.deepEqual(requested, []);
    });

    it("shows images when scripts are off", async () => {
      await openPage("file:", { javaScriptEnabled: false });
      await page.goto(index().replace("index.html", "mine.html"));
      assert.ok((await page.getByAltText("Before").boundingBox()).height > 300);
      assert.ok((await page.getByAltText(/y1 depends on/).boundingBox()).height > 100);
      assert.ok(await page.locator(".katex .mfrac").isVisible());
      assert.match(
        await page.getByRole("link", { name: "CSV" }).getAttribute("href"),
        /^data:text\/csv/,
      );
    });

    it("fits a narrow screen, verdicts and figures included", async () => {
      await openPage("file:", { viewport: { width: 390, height: 800 } });
      for (const [name, last] of [
        ["mine", "cot-icl-figure .main-svg"],
        ["09-scoreboard", "td strong"],
      ]) {
        await page.goto(index().replace("index.html", `${name}.html`));
        const { x } = await page.locator(last).first().boundingBox();
        assert.ok(x >= 0 && x < 200, `${last} begins at ${x}`);
        assert.ok((await page.evaluate("document.documentElement.scrollWidth")) <= 390, name);
      }
    });
  });

  describe("JupyterLab, through npm start", () => {
    let lab, address;
    before(async () => {
      const { folder } = workspace;
      copyFileSync(TOUR, join(folder, "tour.ipynb"));
      const options = ["--no-browser", "--port=0", `--ServerApp.root_dir=${folder}`];
      lab = spawn("npm", ["start", "--", ...options], {
        cwd: ROOT,
        env: { ...process.env, JUPYTERLAB_WORKSPACES_DIR: join(folder, "workspaces") },
        stdio: ["ignore", "ignore", "pipe"],
        detached: true,
      });
      address = await addressOf(lab);
      // It prints its address a moment before it listens.
      await pRetry(() => fetch(new URL("/api", address)), { minTimeout: 50 });
    });
    after(async () => {
      if (lab?.exitCode !== null) return;
      process.kill(-lab.pid, "SIGTERM");
      await once(lab, "close");
    });

    async function openNotebook(name) {
      await openPage(address.origin);
      await page.goto(`${address.origin}/lab/tree/${name}${address.search}&reset`);
    }

    it("asks for its token", async () => {
      assert.equal((await fetch(`${address.origin}/api/contents`)).status, 403);
    });

    it("shows a stranger's notebook as images, and brings it to life when it is run", async () => {
      await openNotebook("mine.ipynb");
      await page.locator(".jp-RenderedImage img").waitFor();
      assert.equal(await page.locator("cot-icl-figure").count(), 0);

      await page.getByText("TypeScript | Idle").waitFor();
      const editor = page.locator(".jp-CodeCell .cm-content").first();
      await editor.fill(figureCell("After"));
      await editor.press("Control+Enter");
      await page.locator(".main-svg").getByText("After").waitFor();
      await lengthenChain(page);
      assert.deepEqual(requested, []);
    });

    it("opens a scoreboard row at its figure", async () => {
      await openNotebook("09-scoreboard.ipynb");
      await page.getByRole("link", { name: "longer-chains-fail" }).click();
      const heading = page.getByRole("heading", { name: "Longer chains than in training?" });
      await pRetry(
        async () => {
          const { y } = await heading.boundingBox();
          assert.ok(y > 0 && y < 1200, `the heading is at ${y}`);
        },
        { minTimeout: 100, retries: 6 },
      );
    });

    it("completes a string, and answers an interrupt and a restart", async () => {
      writeNotebook(join(workspace.folder, "work.ipynb"), [""]);
      await openNotebook("work.ipynb");
      const idle = () => page.getByText("TypeScript | Idle").waitFor();
      const editor = page.locator(".jp-CodeCell .cm-content:visible").first();
      const output = page.locator(".jp-OutputArea:visible");
      const run = async (code) => {
        await editor.fill(code);
        await editor.press("Control+Enter");
      };
      await idle();
      await run('import { Args, train } from "cot-icl-lab"; const kept = 6; kept * 7');
      await output.getByText("42").waitFor();

      await editor.fill('new Args({ optimizer: "mu');
      await editor.press("Tab");
      await pRetry(
        async () => {
          if (await page.locator(".jp-Completer-item:visible").count()) await editor.press("Enter");
          assert.match(await editor.innerText(), /optimizer: "muon$/);
        },
        { minTimeout: 200, retries: 6 },
      );

      const settings = { ...TINY, n_tasks: 4e6, output_base_dir: join(workspace.folder, "runs") };
      await run(
        `await train(${JSON.stringify(settings)}, { onStep: (step) => void (step === 5 && console.log("stepping")) })`,
      );
      await output.getByText("stepping").waitFor();
      await page.locator('[data-command="notebook:interrupt-kernel"]:visible').click();
      await output.getByText(/run it again to go on/i).waitFor();

      await page.locator('[data-command="notebook:restart-kernel"]:visible').click();
      await page.getByRole("button", { name: /^(Confirm Kernel )?Restart$/ }).click();
      await page.getByText("TypeScript | Idle").waitFor({ state: "hidden" });
      await idle();
      await run("kept");
      await output.getByText(/kept is not defined. Run the cells above/).waitFor();
    });

    it("trusts a notebook as shipped, so that its sliders work on opening", async function () {
      const isEdited =
        spawnSync("git", ["diff", "--quiet", "HEAD", TOUR], { cwd: ROOT }).status === 1;
      if (isEdited) this.skip();
      await openNotebook("tour.ipynb");
      await lengthenChain(page);
    });
  });
});
