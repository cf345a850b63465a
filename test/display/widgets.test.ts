import assert from "node:assert/strict";
import { JSDOM } from "jsdom";
import { exploreDag, exploreRecipe } from "../../dist/display/explore.js";
import { WIDGETS } from "../../dist/display/widgets/catalog.js";
import { htmlOf, textsIn } from "./outputs.ts";

function view(name, changes = {}) {
  const { controls, render } = WIDGETS[name];
  const start = Object.entries(controls).map(([setting, { initial }]) => [setting, initial]);
  return render({ ...Object.fromEntries(start), ...changes });
}

const parsed = (name, changes) => JSDOM.fragment(view(name, changes));

describe("the interactive figures", () => {
  for (const [name, { controls }] of Object.entries(WIDGETS)) {
    it(`${name}: every position of every control draws something of its own`, () => {
      for (const [setting, { values }] of Object.entries(controls)) {
        const views = values.map((value) => view(name, { [setting]: value }));
        for (const html of views) assert.doesNotMatch(html, /NaN|undefined/);
        assert.ok(new Set(views).size > 1, setting);
      }
    });
  }

  it("show one DAG for one prompt, in tokens and in words", () => {
    const arcs = (name, prompt) =>
      [...parsed(name, { prompt }).querySelector("svg").querySelectorAll("path")].map((path) =>
        path.getAttribute("d").split("M").sort(),
      );
    assert.deepEqual(arcs("words", 3), arcs("dag", 3));
    assert.deepEqual(arcs("chain token", 3), arcs("dag", 3));
    assert.notDeepEqual(arcs("dag", 4), arcs("dag", 3));
  });

  it("keep the mixture when the framing changes", () => {
    const replies = (framing, separator) =>
      parsed("hybrid prompt", { framing }).textContent.split(separator).slice(1);
    const inTokens = replies("tokens", "<in>").map((reply) => reply.includes("<think>"));
    const inChat = replies("chat", "Words:").map((reply) => reply.includes("Step 1"));
    assert.deepEqual(inChat, inTokens);
    assert.equal(new Set(inTokens).size, 2);
  });

  it("measure a CoT share near 1/(alpha+1)", () => {
    for (const alpha of [0, 0.5, 2, Infinity]) {
      const [measured, limit] = textsIn(parsed("recipe", { alpha }), "b").map(parseFloat);
      assert.equal(limit, Number((100 / (alpha + 1)).toFixed(1)));
      assert.ok(Math.abs(measured - limit) < 2, `${measured} against ${limit}`);
    }
  });

  it("begin as an image of the chosen settings", () => {
    const html = htmlOf(() => exploreDag({ n_inputs: 1, n_parents: 1, chain_length: 1 }));
    assert.equal(html.querySelector("img").alt, "y1 depends on x1");
    assert.equal(html.querySelector("svg"), null);
  });

  it("refuse a setting that no control has", () => {
    assert.throws(() => exploreRecipe({ alpha: 7 }), /alpha is 7; it must be one of 0, 0.25/);
    assert.throws(() => exploreDag({ n_input: 3 }), /Did you mean "n_inputs"/);
  });
});
