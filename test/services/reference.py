"""What transformers makes of a model folder. Reads a request as JSON, and prints the answer."""

import json
import sys

import torch
import transformers

transformers.logging.disable_progress_bar()
request = json.load(sys.stdin)
folder = request["folder"]
model, loading = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
answer = {"unmatched": sorted({*loading["missing_keys"], *loading["unexpected_keys"]})}
if "adapter" in request:
    import peft

    model = peft.PeftModel.from_pretrained(model, request["adapter"])

with torch.inference_mode():
    if "ids" in request:
        answer["logits"] = model(torch.tensor([request["ids"]])).logits[0, -1].tolist()
    if "messages" in request:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        chat = dict(conversation=request["messages"], add_generation_prompt=True)
        ids = tokenizer.apply_chat_template(**chat, return_dict=True, return_tensors="pt")["input_ids"]
        whole = model.generate(ids, do_sample=False, max_new_tokens=request["max_tokens"])
        answer |= {
            "text": tokenizer.apply_chat_template(**chat, tokenize=False),
            "ids": ids[0].tolist(),
            "reply": whole[0, ids.shape[1] :].tolist(),
            "logits": model(ids).logits[0, request["positions"]].flatten().tolist(),
        }
    if "item" in request:
        answer["loss"] = model(**{name: torch.tensor([request["item"][name]]) for name in ["input_ids", "labels"]}).loss.item()

print(json.dumps(answer))
