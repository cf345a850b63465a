import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { dryRun, fetchModel, toRows } from "cot-icl-lab";
import { scratch, TINY_QWEN, WORDS } from "../helpers.ts";

const SHA = "a".repeat(40);
const FILES = readdirSync(TINY_QWEN);
const LAST_SHARD = "model-00002-of-00002.safetensors";

describe("fetching from a hub", () => {
  const environment = process.env;
  let server, requests, changed;

  beforeEach(async () => {
    [requests, changed] = [[], {}];
    server = createServer(({ url, headers }, response) => {
      requests.push({ url, authorization: headers.authorization });
      const json = (value) => response.end(JSON.stringify(value));
      const size = (path) => changed[path]?.size ?? statSync(join(TINY_QWEN, path)).size;
      const name = url.split("/").pop();
      if (!url.includes("/lab/tiny/")) response.writeHead(404).end();
      else if (url.includes("/revision/")) json({ id: "lab/tiny", sha: SHA });
      else if (url.includes("/tree/"))
        json(FILES.map((path) => ({ type: "file", path, size: size(path) })));
      else response.end(changed[name]?.body ?? readFileSync(join(TINY_QWEN, name)));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const HF_ENDPOINT = `http://127.0.0.1:${server.address().port}`;
    process.env = { ...environment, HF_ENDPOINT, HF_HUB_CACHE: scratch(), HF_TOKEN: "hf_test" };
  });

  afterEach(() => {
    process.env = environment;
    server.close();
  });

  const hasFetchedWeights = () => requests.some(({ url }) => url.endsWith(".safetensors"));

  it("downloads every shard once, with the token, into Hugging Face's cache", async () => {
    const folder = await fetchModel("lab/tiny");
    assert.equal(folder, join(process.env.HF_HUB_CACHE, "models--lab--tiny", "snapshots", SHA));
    for (const name of FILES)
      assert.deepEqual(readFileSync(join(folder, name)), readFileSync(join(TINY_QWEN, name)));
    assert.ok(requests.every(({ authorization }) => authorization === "Bearer hf_test"));
    requests = [];
    assert.equal(await fetchModel("lab/tiny"), folder);
    assert.equal(await fetchModel(`lab/tiny@${SHA}`), folder);
    assert.deepEqual(requests, []);
  });

  it("can leave the weights for later, and a dry run fetches nothing", async () => {
    const card = { name: "mine", settings: { ...WORDS, pretrained_model: "lab/tiny" } };
    assert.equal(toRows(dryRun(card))[0].parameters, undefined);
    assert.deepEqual(requests, []);
    await fetchModel("lab/tiny", { weights: false });
    assert.equal(toRows(dryRun(card))[0].parameters, 40_992);
    assert.ok(!hasFetchedWeights());
    assert.ok(readdirSync(await fetchModel("lab/tiny")).includes(LAST_SHARD));
  });

  it("makes no request under HF_HUB_OFFLINE, and still finds what is cached", async () => {
    const folder = await fetchModel("lab/tiny");
    [process.env.HF_HUB_OFFLINE, requests] = ["1", []];
    assert.equal(await fetchModel("lab/tiny"), folder);
    await assert.rejects(fetchModel("lab/other"), /not on this machine, and HF_HUB_OFFLINE/);
    assert.deepEqual(requests, []);
  });

  it("keeps no file that came cut short, and gets it the next time", async () => {
    changed[LAST_SHARD] = { body: "cut" };
    await assert.rejects(fetchModel("lab/tiny"), /could not be downloaded: .* came cut short/);
    changed = {};
    assert.deepEqual(readdirSync(await fetchModel("lab/tiny")), FILES);
  });

  it("refuses another architecture before its weights, and names a missing model", async () => {
    const body = '{"model_type": "gpt2"}';
    changed["config.json"] = { body, size: body.length };
    await assert.rejects(fetchModel("lab/tiny"), /model_type is "gpt2"/);
    assert.ok(!hasFetchedWeights());
    await assert.rejects(fetchModel("lab/other"), /"lab\/other" is no model folder.*answered 404/);
  });
});
