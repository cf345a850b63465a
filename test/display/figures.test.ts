import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { mock } from "node:test";
import { summarize } from "cot-icl-lab";
import { showAttention } from "../../dist/display/figures/attention.js";
import { livePlot, plot } from "../../dist/display/figures/plot.js";
import { GREY, PALETTE } from "../../dist/display/palette.js";
import { scratch } from "../helpers.ts";
import { htmlOf, outputsOf, parseSvg, textsIn } from "./outputs.ts";

const BASE = { x: "step", y: "accuracy", title: "Accuracy" };

/** At each step, seeds at the mean and 0.1 to either side. */
function curve(means, settings = {}) {
  return means.flatMap((mean, step) =>
    [-1, 0, 1].map((seed) => ({ seed, step, accuracy: mean + seed / 10, ...settings })),
  );
}

const bandOf = (figure) => figure.spec.data.find((trace) => trace.fill === "toself");
const legendOf = (figure) => figure.spec.data.filter((trace) => trace.showlegend !== false);
const levelsOf = (figure) => figure.spec.layout.shapes.map((s) => [s.yref, s.y0, s.line.color]);

describe("plot", () => {
  it("draws the mean across seeds in a Student-t band", () => {
    const figure = plot(curve([0.5, 0.9]), BASE);
    // t(0.975, 2) · 0.1 / √3 = 0.2484
    assert.deepEqual(bandOf(figure).y, [0.7484, 1.148, 0.6516, 0.2516]);
    assert.deepEqual(figure.spec.data.find((trace) => trace.line).y, [0.5, 0.9]);
  });

  it("clips the band to yRange, but not the exported interval", () => {
    const figure = plot(curve([0.1, 0.9]), { ...BASE, yRange: [0, 1] });
    assert.deepEqual(bandOf(figure).y, [0.3484, 1, 0.6516, 0]);
    assert.equal(figure.rows[1].high, 1.148);
  });

  it("draws no band for one seed, and leaves out rows with no number", () => {
    const figure = plot(
      [0.2, null, NaN, 0.4].map((accuracy, step) => ({ step, accuracy })),
      BASE,
    );
    assert.deepEqual(
      figure.spec.data.map(({ x }) => x),
      [[0, 3]],
    );
  });

  it("keeps every row of a scatter", () => {
    assert.equal(plot(curve([0.5]), { ...BASE, kind: "scatter" }).spec.data[0].y.length, 3);
  });

  it("gives a value one colour in every panel, and the panels one axis", () => {
    const rows = [
      ...curve([0.1, 0.2], { alpha: 2, mode: "free" }),
      ...curve([0.1, 0.2], { alpha: 0, mode: "think" }),
      ...curve([0.1, 0.2], { alpha: 2, mode: "think" }),
    ];
    const { data, layout } = plot(rows, { ...BASE, color: "alpha", panel: "mode" }).spec;
    assert.deepEqual(
      data.filter((t) => t.line && t.xaxis).map((t) => [t.xaxis, t.name, t.line.color]),
      [
        ["x", "2", PALETTE[1]],
        ["x2", "0", PALETTE[0]],
        ["x2", "2", PALETTE[1]],
      ],
    );
    assert.equal(layout.yaxis2.matches, "y");
  });

  it("draws a shared bound in grey, differing ones in colour, and a null one not at all", () => {
    const rows = [
      ...curve([0.5, 0.6], { task: "a", arm: 1, baseline: 0.2, best: 0.8 }),
      ...curve([0.5, 0.6], { task: "a", arm: 2, baseline: 0.2, best: 0.9 }),
      ...curve([0.5, 0.6], { task: "b", arm: 1, baseline: 0.3, best: null }),
    ];
    const options = { ...BASE, color: "arm", panel: "task", floor: "baseline", ceiling: "best" };
    const figure = plot(rows, options);
    assert.deepEqual(levelsOf(figure), [
      ["y", 0.2, GREY],
      ["y", 0.8, PALETTE[0]],
      ["y", 0.9, PALETTE[1]],
      ["y2", 0.3, GREY],
    ]);
    assert.deepEqual(
      legendOf(figure).map(({ name }) => name),
      ["1", "2", "Baseline", "Best"],
    );
  });

  it("shows infinity, as a number or as stored text, as the last category", () => {
    const rows = ["Infinity", 2, Infinity, 0.5].map((alpha) => ({ alpha, accuracy: 0.5 }));
    const { xaxis } = plot(rows, { ...BASE, x: "alpha" }).spec.layout;
    assert.deepEqual(xaxis.categoryarray, ["0.5", "2", "∞"]);
  });

  it("explains a wrong column, kind or range", () => {
    const rows = curve([0.5], { name: "a" });
    assert.throws(() => plot(rows, { ...BASE, y: "acuracy" }), /Did you mean "accuracy"/);
    assert.throws(() => plot(rows, { ...BASE, y: "name" }), /"name" has no numbers/);
    assert.throws(() => plot(rows, { ...BASE, kind: "pie" }), /one of line, bar, scatter/);
    assert.throws(() => plot(rows, { ...BASE, logY: true, yRange: [0, 1] }), /above 0/);
    assert.throws(() => plot([], BASE), /no rows/);
  });

  it("saves an SVG with its labels and ticks, and a CSV of what it draws", () => {
    const folder = mkdtempSync(join(tmpdir(), "figure-"));
    try {
      const figure = plot(curve([0.5, 0.9]), { ...BASE, floor: 0.1 });
      figure.saveSvg(join(folder, "new", "a.svg"));
      figure.saveCsv(join(folder, "a.csv"));
      const texts = textsIn(parseSvg(readFileSync(join(folder, "new", "a.svg"), "utf8")), "text");
      for (const text of ["Training step", "Floor", "0.6"]) assert.ok(texts.includes(text), text);
      assert.equal(
        readFileSync(join(folder, "a.csv"), "utf8"),
        "step,accuracy,low,high,n,floor\n0,0.5,0.2516,0.7484,3,0.1\n1,0.9,0.6516,1.148,3,0.1\n",
      );
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  it("saves a PDF and a PNG of the size asked for, by the file's extension", () => {
    const folder = scratch();
    const figure = plot(curve([0.5, 0.9]), { ...BASE, width: 384, height: 288, fontSize: 9 });
    const saved = (name) => (figure.save(join(folder, name)), readFileSync(join(folder, name)));
    assert.match(saved("a.pdf").toString("latin1"), /^%PDF[^]*MediaBox \[0 0 288 216\]/);
    assert.deepEqual(
      [16, 20].map((at) => saved("a.png").readUInt32BE(at)),
      [1200, 900],
    );
    assert.throws(() => saved("a.gif"), /must end in one of/);
  });

  it("keeps the intervals of a summary", () => {
    const rows = curve([0.5, 0.9]);
    const [direct, summarized] = [
      plot(rows, BASE),
      plot(summarize(rows, "accuracy", ["step"]), { ...BASE, y: "mean" }),
    ];
    const intervals = (figure) => figure.rows.map(({ low, high }) => [low, high]);
    assert.deepEqual(intervals(summarized), intervals(direct));
  });

  it("gives a small output, the same each time, whose ids all resolve", () => {
    const rows = [...curve([0.5, 0.9], { arm: "a" }), ...curve([0.3, 0.4], { arm: "b" })];
    for (const kind of ["line", "bar", "scatter"]) {
      const draw = () => plot(rows, { ...BASE, kind, dash: "arm", floor: 0.1 });
      const [first, second] = [outputsOf(draw), outputsOf(draw)];
      assert.deepEqual(first, second);
      assert.ok(first[0].data["image/png"].startsWith("iVBOR"));
      assert.ok(first[1].data["text/html"].length < 25_000);
      const svg = draw().toSvg();
      const references = [...svg.matchAll(/url\([^#]*#([\w-]+)/g)].map(([, id]) => id);
      assert.ok(references.length > 0);
      for (const id of references) assert.ok(svg.includes(` id="${id}"`), id);
    }
  });

  it("keeps the user's text as text", () => {
    const text = `</script><b>'a' & "b"</b> 0.12345`;
    const options = { ...BASE, title: text, xLabel: text, color: "name", panel: "name" };
    const html = htmlOf(() => plot(curve([0.5, 0.9], { name: text }), options));
    assert.deepEqual(
      [...html.querySelectorAll("*")].map(({ localName }) => localName),
      ["cot-icl-figure", "span", "small", "a", "a", "script"],
    );
    assert.equal(JSON.parse(html.querySelector("span").dataset.payload).title, text);
    const svg = Buffer.from(html.querySelector("a").href.split(",")[1], "base64").toString();
    assert.equal(textsIn(parseSvg(svg), "text").filter((each) => each === text).length, 4);
  });

  it("loads nothing heavy until an image is needed", () => {
    const program = `require("./dist/display").plot([{ a: 1, b: 2 }], { x: "a", y: "b" });
      console.log(Object.keys(require.cache).filter((file) => /jsdom|danfo|tfjs-node/.test(file)))`;
    const cwd = join(import.meta.dirname, "../..");
    assert.equal(execFileSync(process.execPath, ["-e", program], { cwd }).toString(), "[]\n");
  });
});

describe("livePlot", () => {
  afterEach(() => mock.timers.reset());

  it("redraws seldom and in place, and ends as an ordinary figure", () => {
    mock.timers.enable({ apis: ["Date"] });
    const rows = curve([0.5, 0.9]);
    const messages = outputsOf(() => {
      const live = livePlot(BASE);
      live.update([]);
      for (let tick = 0; tick < 600; tick++) {
        live.update(rows);
        mock.timers.tick(10);
      }
      live.finish(rows);
    });
    assert.deepEqual(
      messages.map(({ isUpdate }) => isUpdate),
      [false, true, true, true, false],
    );
    assert.ok(!messages[2].data["image/png"]);
    const dataOf = (outputs) => outputs.map(({ data }) => data);
    assert.deepEqual(dataOf(messages.slice(3)), dataOf(outputsOf(() => plot(rows, BASE))));
  });
});

describe("showAttention", () => {
  const map = {
    weights: [
      [0.7, 0.3],
      [0.1, 0.2, 0.7],
    ],
    dag: [[0], [1, 2]],
    labels: ["x1", "x2", "y1"],
    title: "Attention",
  };

  it("outlines the true parents in each panel", () => {
    const { shapes } = showAttention([map, { ...map, dag: [[1], [0]] }]).spec.layout;
    const outlined = shapes.filter(({ line }) => line.width > 0);
    assert.deepEqual(
      outlined.map(({ xref, x1, y1 }) => `${xref} ${Math.floor(y1)},${Math.floor(x1)}`),
      ["x 0,0", "x 1,1", "x 1,2", "x2 0,1", "x2 1,0"],
    );
  });

  it("refuses a DAG that does not fit the weights", () => {
    assert.throws(() => showAttention({ ...map, dag: [[0]] }), /a row for each chain position/);
  });
});
