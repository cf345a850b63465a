import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { inspect } from "node:util";
import { Server } from "../../dist/evaluation/server/client.js";
import { scratch } from "../helpers.ts";

const STOP = 9;
const ask = (prompt, more = {}) => ({
  prompt,
  maxTokens: 3,
  temperature: 0,
  stopTokens: [STOP],
  ...more,
});
const prompts = (...firsts) => firsts.map((first) => ask([first, 0]));
const answerOf = (choice, usage = {}) => ({
  choices: [{ text: "", finish_reason: "stop", ...choice }],
  usage: { prompt_tokens: 2, completion_tokens: 2, ...usage },
});
/** A model that repeats the prompt's first token and stops. */
const echo = ({ prompt }) => answerOf({ token_ids: [prompt[0], STOP] });
const never = () => new Promise(() => {});
const labError = (message) => ({ name: "LabError", message });

describe("a server's client", () => {
  let listener, url, journal, models, respond, requests;
  const client = (options = {}) => new Server({ url, retries: 0, ...options }, journal);
  const firstsSent = () => requests.map(({ body }) => body.prompt[0]);
  const failWith =
    (status, words = "no") =>
    (_, response) => {
      response.statusCode = status;
      return words;
    };

  beforeEach(async () => {
    [models, respond, requests] = [[{ id: "ours", owned_by: "vllm" }], echo, []];
    journal = join(scratch(), "journals", "replies.jsonl");
    listener = createServer(async (request, response) => {
      if (request.url === "/v1/models") return response.end(JSON.stringify({ data: models }));
      const body = JSON.parse(await text(request));
      requests.push({ path: request.url, key: request.headers.authorization, body });
      const answer = await respond(body, response);
      response.end(typeof answer === "string" ? answer : JSON.stringify(answer));
    });
    await once(listener.listen(0, "127.0.0.1"), "listening");
    url = `http://127.0.0.1:${listener.address().port}`;
  });

  afterEach(() => {
    listener.close();
    listener.closeAllConnections();
  });

  describe("requests", () => {
    it("asks for plain temperature sampling, and returns ids with their stop token", async () => {
      const replies = await client().complete([ask([4, 0], { temperature: 0.5, seed: 7 })]);
      assert.deepEqual(replies, [{ tokens: [4, STOP], length: 2 }]);
      assert.deepEqual(requests[0].body, {
        model: "ours",
        prompt: [4, 0],
        max_tokens: 3,
        temperature: 0.5,
        seed: 7,
        top_k: -1,
        top_p: 1,
        min_p: 0,
        repetition_penalty: 1,
        presence_penalty: 0,
        frequency_penalty: 0,
        stop_token_ids: [STOP],
        ignore_eos: false,
        add_special_tokens: false,
        skip_special_tokens: false,
        return_token_ids: true,
      });
    });

    it("has every token written when there is no stop token", async () => {
      respond = ({ ignore_eos }) => answerOf({ token_ids: ignore_eos ? [1, STOP, 2] : [1, STOP] });
      const [{ tokens }] = await client().complete([ask([4, 0], { stopTokens: [] })]);
      assert.deepEqual(tokens, [1, STOP, 2]);
    });

    for (const owner of ["vllm", "sglang", "llamacpp"]) {
      it(`completes text on the OpenAI endpoint of ${owner}`, async () => {
        models[0].owned_by = owner;
        respond = () => answerOf({ text: "é<|x|>" });
        const replies = await client().complete([ask("<|im_start|>a", { promptLength: 2 })]);
        assert.deepEqual(replies, [{ text: "é<|x|>", length: 2 }]);
        assert.equal(requests[0].path, "/v1/completions");
      });
    }

    it("sends ids to SGLang's own endpoint", async () => {
      models[0].owned_by = "sglang";
      respond = ({ input_ids, sampling_params }) => ({
        output_ids: [input_ids[0], sampling_params.max_new_tokens, STOP],
        meta_info: { prompt_tokens: 2, finish_reason: { type: "stop", matched: STOP } },
      });
      assert.deepEqual(await client().complete(prompts(4)), [{ tokens: [4, 3, STOP], length: 3 }]);
      assert.equal(requests[0].path, "/generate");
    });

    it("sends ids to llama.cpp's own endpoint, and drops what follows a stop token", async () => {
      models[0].owned_by = "llamacpp";
      respond = () => ({ tokens: [4, STOP, 5], tokens_evaluated: 2, truncated: false });
      assert.deepEqual(await client().complete(prompts(4)), [{ tokens: [4, STOP], length: 2 }]);
      assert.equal(requests[0].path, "/completion");
    });

    it("takes a URL with or without /v1", async () => {
      for (const tail of ["", "/", "/v1", "/v1/", "/v1/completions"]) {
        const server = new Server(url + tail, journal);
        await server.complete(prompts(1));
        server.finish();
      }
      assert.deepEqual(
        requests.map(({ path }) => path),
        Array(5).fill("/v1/completions"),
      );
    });

    it("needs a listed name to choose among models", async () => {
      models.push({ id: "theirs" });
      for (const model of [undefined, "other"])
        await assert.rejects(client({ model }).complete(prompts(1)), labError(/: ours, theirs\./));
      await client({ model: "theirs" }).complete(prompts(1));
      assert.equal(requests[0].body.model, "theirs");
    });

    it("keeps to the concurrency, and the replies in order", async () => {
      const waiting = [];
      let most = 0;
      respond = (body) =>
        new Promise((resolve) => {
          most = Math.max(
            most,
            waiting.push(() => resolve(echo(body))),
          );
          // The delay lets a request beyond the limit arrive.
          if (waiting.length === 3)
            setTimeout(
              () =>
                waiting
                  .splice(0)
                  .reverse()
                  .forEach((release) => release()),
              30,
            );
        });
      const replies = await client({ concurrency: 3 }).complete(prompts(1, 2, 3, 4, 5, 6));
      assert.deepEqual(
        replies.map(({ tokens }) => tokens[0]),
        [1, 2, 3, 4, 5, 6],
      );
      assert.equal(most, 3);
    });

    it("names a bad option", () => {
      const cases = [
        ["localhost:8000", /^server is "localhost:8000"; it must be an http or https URL/],
        [{ url: "ftp://127.0.0.1" }, /^server.url is "ftp:/],
        [{ url, concurrency: 0 }, /^server.concurrency is 0; it must be a whole number/],
        [{ url, api_key: "secret" }, /^Unknown setting "server.api_key"\.$/],
      ];
      for (const [options, message] of cases)
        assert.throws(() => new Server(options, journal), labError(message));
    });
  });

  describe("failures", () => {
    const passing = {
      "a 429": failWith(429),
      "a 503": failWith(503),
      "a dropped connection": (_, response) => void response.destroy(),
    };
    for (const [name, fail] of Object.entries(passing)) {
      it(`retries ${name}`, async () => {
        respond = (...given) => (requests.length === 1 ? fail : echo)(...given);
        const [{ tokens }] = await client({ retries: 1 }).complete(prompts(4));
        assert.deepEqual([tokens, requests.length], [[4, STOP], 2]);
      });
    }

    it("gives up after its retries, with the server's words", async () => {
      respond = failWith(500, "out of\nmemory");
      const completing = client({ retries: 1 }).complete(prompts(1));
      await assert.rejects(completing, labError(/answered 500: out of memory/));
      assert.equal(requests.length, 2);
    });

    it("neither retries a refusal nor sends the requests after it", async () => {
      respond = failWith(400, "too long");
      const completing = client({ retries: 3, concurrency: 1 }).complete(prompts(1, 2, 3));
      await assert.rejects(completing, labError(/answered 400: too long/));
      respond = echo;
      await client().complete(prompts(4));
      assert.deepEqual(firstsSent(), [1, 4]);
    });

    it("times out on an answer that never ends", async () => {
      respond = (_, response) => response.write("{") && never();
      const completing = client({ timeout_seconds: 0.1 }).complete(prompts(1));
      await assert.rejects(completing, labError(/did not answer in 0.1 s/));
    });

    it("says that nothing listens", async () => {
      listener.close();
      await assert.rejects(client().complete(prompts(1)), labError(/ECONNREFUSED/));
    });

    it("stops when its signal does", async () => {
      const controller = new AbortController();
      respond = () => (controller.abort(new Error("Interrupted")), never());
      const completing = client({ retries: 3 }).complete(prompts(1), controller.signal);
      await assert.rejects(completing, { message: "Interrupted" });
    });

    const ids = ask([1, 0]);
    const words = ask("a b", { promptLength: 2 });
    const unusable = {
      "a page": [ids, "<html>", /without a valid JSON object: <html>/],
      "an error": [ids, { error: "busy" }, /without a valid choices.*busy/],
      "no ids": [ids, answerOf({ token_ids: null }), /choices.0.token_ids/],
      "no text": [words, answerOf({ text: null }), /choices.0.text/],
      "an abort": [words, answerOf({ finish_reason: "abort" }), /finish_reason.*abort/],
      "a cut prompt": [ids, answerOf({ token_ids: [STOP] }, { prompt_tokens: 1 }), /read 1 .* 2/],
      "a second BOS": [words, answerOf({}, { prompt_tokens: 3 }), /read 3 .* 2/],
      "a stop at another id": [ids, answerOf({ token_ids: [1, 2] }), /wrote 2 .* for 3/],
      "a full context": [words, answerOf({ finish_reason: "length" }), /wrote 2 .* for 3/],
      "too many tokens": [ids, answerOf({ token_ids: [1, 2, 3, STOP] }), /wrote 4 .* for 3/],
    };
    for (const [name, [completion, answer, message]] of Object.entries(unusable)) {
      it(`makes an error of a 200 with ${name}`, async () => {
        respond = () => answer;
        await assert.rejects(client().complete([completion]), labError(message));
        assert.ok(!existsSync(journal));
      });
    }
  });

  describe("resuming", () => {
    it("asks only for what is missing, after a kill in the middle of a line too", async () => {
      await client({ concurrency: 1 }).complete(prompts(1, 2));
      truncateSync(journal, statSync(journal).size - 5);
      const resumed = await client({ concurrency: 1 }).complete(prompts(1, 2, 3));
      assert.deepEqual(await client().complete(prompts(1, 2, 3)), resumed);
      assert.deepEqual(firstsSent(), [1, 2, 2, 3]);
    });

    it("does not reuse the reply of another URL, model or request", async () => {
      await client().complete(prompts(1));
      await client().complete([ask([1, 0], { seed: 1 })]);
      await client({ url: url.replace("127.0.0.1", "localhost") }).complete(prompts(1));
      models[0].id = "retrained";
      await client().complete(prompts(1));
      assert.equal(requests.length, 4);
    });

    it("keeps nothing once finished", async () => {
      const server = client();
      await server.complete(prompts(1));
      server.finish();
      await client().complete(prompts(1));
      assert.deepEqual(firstsSent(), [1, 1]);
    });
  });

  describe("the key", () => {
    const KEY = 'hush/"hush';
    const environment = process.env;
    beforeEach(() => (process.env = { ...environment, COT_ICL_API_KEY: `${KEY}\n` }));
    afterEach(() => (process.env = environment));

    it("is sent, and is in neither the journal nor the printed client", async () => {
      const server = client();
      await server.complete(prompts(1));
      assert.equal(requests[0].key, `Bearer ${KEY}`);
      assert.doesNotMatch(readFileSync(journal, "utf8") + inspect(server, { depth: 9 }), /hush/);
    });

    it("is never OpenAI's", async () => {
      process.env = { OPENAI_API_KEY: KEY };
      await client().complete(prompts(1));
      assert.equal(requests[0].key, undefined);
    });

    it("is hidden where a server repeats it", async () => {
      respond = failWith(401, `${KEY} ${JSON.stringify(KEY)}`);
      await assert.rejects(
        client().complete(prompts(1)),
        labError(/401 \(check COT_ICL_API_KEY\): \*\*\* "\*\*\*"$/),
      );
    });

    it("is refused in the URL, which is then not shown", () => {
      for (const bad of [url.replace("//", "//me:hush@"), `${url}?key=hush`])
        for (const options of [bad, { url: bad }])
          assert.throws(() => new Server(options, journal), labError(/^(?!.*hush).*password/));
    });
  });
});
