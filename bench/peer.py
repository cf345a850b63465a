"""The peer: each benchmark job in PyTorch with transformers. worker.ts is the other side."""

import json
import os
import resource
import sys
import time
from pathlib import Path

import torch
import transformers

IGNORED = -100
EVALUATION_BATCH = 128


def padded(rows, filler, left=False):
    width = max(map(len, rows))
    gaps = [[filler] * (width - len(row)) for row in rows]
    return torch.tensor([gap + row if left else row + gap for row, gap in zip(rows, gaps)])


def pretrained(settings):
    model = transformers.AutoModelForCausalLM.from_pretrained(settings["pretrained_model"], dtype=torch.float32)
    model.config.use_cache = False
    if not settings.get("lora_rank"):
        return model
    import peft

    lora = peft.LoraConfig(r=settings["lora_rank"], lora_alpha=settings["lora_alpha"], target_modules="all-linear")
    return peft.get_peft_model(model, lora)


def from_scratch(settings):
    names = ["vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers",
             "num_attention_heads", "num_key_value_heads", "head_dim", "attention_bias", "initializer_range"]
    config = transformers.LlamaConfig(
        **{name: settings[name] for name in names}, tie_word_embeddings=True, use_cache=False
    )
    return transformers.LlamaForCausalLM(config)


def training_step(settings, variant="eager"):
    model = pretrained(settings) if settings["pretrained_model"] else from_scratch(settings)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=settings["lr"], fused=True)
    forward = torch.compile(model) if variant == "compiled" else model

    def step(items):
        # Padding is on the right, so no mask is needed and attention takes its fused causal path.
        ids = padded([item["input_ids"] for item in items], 0)
        labels = padded([item["labels"] for item in items], IGNORED)
        with torch.autocast("cpu", torch.bfloat16, enabled=variant == "autocast"):
            loss = forward(input_ids=ids, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return model, step


def prompt_maker(settings):
    """CoT prompts, with a few small PyTorch calls for each chain token."""
    inputs, width = settings["n_inputs"], settings["n_dims"]
    table = torch.randn(settings["vocab_size"], width)
    pool = torch.randn(settings["num_unique_H"] or 0, width, width)

    @torch.inference_mode()
    def make():
        length = settings["chain_length"]
        dag = [torch.randperm(inputs + i)[: settings["n_parents"]].tolist() for i in range(length)]
        processors = pool[torch.randint(len(pool), (length,))] if len(pool) else torch.randn(length, width, width)
        ids, labels = [], []
        for tokens in torch.randint(len(table), (settings["n_examples"], inputs)).tolist():
            for parents, processor in zip(dag, processors):
                mean = (table[[tokens[parent] for parent in parents]] @ processor.T).mean(0)
                tokens.append((table @ torch.nn.functional.leaky_relu(mean, 0.5)).argmax().item())
            ids += tokens
            labels += [IGNORED] * inputs + tokens[inputs:]
        return {"input_ids": ids, "labels": labels}

    return make


@torch.inference_mode()
def replies(model, prompts, **options):
    written = []
    for start in range(0, len(prompts), EVALUATION_BATCH):
        batch = prompts[start : start + EVALUATION_BATCH]
        ids = padded(batch, 0, left=True)
        mask = padded([[1] * len(prompt) for prompt in batch], 0, left=True)
        whole = model.generate(ids, attention_mask=mask, do_sample=False, use_cache=True, **options)
        written += whole[:, ids.shape[1] :].tolist()
    return written


def train(job):
    _, step = training_step(job["settings"], job["variant"])

    def work():
        for batch in job["batches"]:
            step(batch)

    return work


def generate(job):
    make = prompt_maker(job["settings"])

    def work():
        for _ in range(job["count"]):
            make()

    return work


def evaluate(job):
    model = transformers.LlamaForCausalLM.from_pretrained(job["folder"])

    def work():
        right = 0
        for level in job["levels"]:
            for forced in job["forced"]:
                prompts = [question["prompt"] + forced for question in level]
                for question, reply in zip(level, replies(model, prompts, max_new_tokens=job["max_tokens"])):
                    ending = question["ending"]
                    end = reply.index(ending[-1]) + 1 if ending[-1] in reply else 0
                    right += (forced + reply[:end])[-len(ending) :] == ending
        return right

    return work


def evaluate_words(job):
    settings = job["settings"]
    model = pretrained(settings)
    tokenizer = transformers.AutoTokenizer.from_pretrained(settings["pretrained_model"])

    def work():
        characters = 0
        for level in job["levels"]:
            for forced in job["forced"]:
                prompts = [prompt + forced for prompt in level]
                for reply in replies(model, prompts, max_new_tokens=settings["max_pred_tokens"]):
                    characters += len(tokenizer.decode(forced + reply).split(tokenizer.eos_token)[0])
        return characters

    return work


def bridge(job):
    from transformer_lens import TransformerBridge

    # It insists on a tokenizer, which plays no part here.
    tokenizer = transformers.AutoTokenizer.from_pretrained(Path(__file__).parents[1] / "data/models/tiny-qwen2")
    return TransformerBridge.boot_transformers(job["folder"], device="cpu", tokenizer=tokenizer)


def cache(job):
    model, names = bridge(job), set(job["names"])

    @torch.inference_mode()
    def once():
        ids = torch.tensor([pair["ids"] for pair in job["pairs"]])
        logits, kept = model.run_with_cache(ids, names_filter=list(names))
        assert names <= set(kept)
        return logits[0, 0, 0].item()

    return lambda: [once() for _ in range(job["repeats"])][-1]


def patch(job):
    """The residual stream at every layer and chosen position, with all pairs in one batch."""
    model = bridge(job)
    clean, corrupted, right, wrong = (
        torch.tensor([pair[key] for pair in job["pairs"]]) for key in ["ids", "corrupted", "answer", "corrupted_answer"]
    )
    names = [name for name in job["names"] if name.endswith("hook_resid_pre")]
    rows = torch.arange(len(clean))
    places = range(clean.shape[1])
    if job["options"].get("tokens") != "all":
        places = places[-len(job["pairs"][0]["names"]) :]

    @torch.inference_mode()
    def work():
        _, kept = model.run_with_cache(clean, names_filter=names)
        total = 0
        for name in names:
            for place in places:

                def restore(stream, hook):
                    stream[:, place] = kept[name][:, place]
                    return stream

                logits = model.run_with_hooks(corrupted, fwd_hooks=[(name, restore)])[:, -1]
                total += (logits[rows, right] - logits[rows, wrong]).mean().item()
        return total

    return work


def run(job):
    """One whole training run with its evaluations."""
    settings = job["settings"]

    def work():
        model, step = training_step(settings)
        make = prompt_maker(settings)
        held_out = [make() for _ in range(settings["n_eval_tasks"])]
        length = settings["chain_length"]
        for done in range(1, settings["n_tasks"] // settings["batch_size"] + 1):
            step([make() for _ in range(settings["batch_size"])])
            if done % settings["eval_every_n_steps"] == 0:
                with torch.inference_mode():
                    model(**{key: torch.tensor([item[key] for item in held_out]) for key in held_out[0]})
                prompts = [item["input_ids"][:-length] for item in held_out]
                replies(model, prompts, max_new_tokens=length, eos_token_id=None, pad_token_id=0)

    return work


def main():
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(int(os.environ["COT_ICL_THREADS"]))
    job = json.loads(sys.stdin.readline())
    kinds = {kind.__name__: kind for kind in [train, generate, evaluate, evaluate_words, cache, patch, run]}
    work = kinds[job["kind"]](job)
    for _ in sys.stdin:
        start = time.perf_counter()
        check = work()
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        print(json.dumps({"seconds": seconds, "peak_bytes": peak, "check": check}), flush=True)


main()
