"""`python to_gguf.py FOLDER OUT.gguf` writes a Hugging Face Llama folder in float32 for llama.cpp.

llama.cpp's own converter needs a tokenizer, which the lab's checkpoints lack.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from safetensors import deserialize


def add_sizes(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_bare_ids(writer, config):
    # The server needs some vocabulary, and this kind assumes no special ids of its own.
    writer.add_tokenizer_model("rwkv")
    writer.add_token_list([f"[{token}]" for token in range(config["vocab_size"])])


def add_smollm_tokenizer(writer, path):
    tokenizer = json.loads(path.read_text(encoding="utf8"))
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges(merges)


def rope_slowdowns(config):
    """What each rotary frequency is divided by."""
    scaling, size = config["rope_scaling"], config["head_dim"]
    if scaling["rope_type"] != "llama3":
        factor = scaling["factor"] if scaling["rope_type"] == "linear" else 1
        return np.full(size // 2, factor, np.float32)
    frequencies = config["rope_theta"] ** (-np.arange(0, size, 2) / size)
    turns = scaling["original_max_position_embeddings"] * frequencies / (2 * np.pi)
    bounds = [scaling["low_freq_factor"], scaling["high_freq_factor"]]
    return (1 / np.interp(turns, bounds, [1 / scaling["factor"], 1])).astype(np.float32)


def as_float32(tensor):
    if tensor["dtype"] == "BF16":
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        return bits.view(np.float32).reshape(tensor["shape"])
    return np.frombuffer(tensor["data"], np.float32).reshape(tensor["shape"])


def add_weights(writer, config, path):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize(path.read_bytes()):
        values = as_float32(tensor)
        if ".q_proj." in name or ".k_proj." in name:
            # Hugging Face rotates a head's two halves against each other; llama.cpp, neighbours.
            halves = values.reshape(-1, 2, config["head_dim"] // 2, *values.shape[1:])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight", ".bias"]), values)
    if config["rope_scaling"]:
        writer.add_tensor("rope_freqs.weight", rope_slowdowns(config))


def convert(folder, out):
    config = json.loads((folder / "config.json").read_text(encoding="utf8"))
    config.setdefault("head_dim", config["hidden_size"] // config["num_attention_heads"])
    writer = gguf.GGUFWriter(out, "llama")
    add_sizes(writer, config)
    if (folder / "tokenizer.json").exists():
        add_smollm_tokenizer(writer, folder / "tokenizer.json")
    else:
        add_bare_ids(writer, config)
    if config["eos_token_id"] is not None:
        writer.add_eos_token_id(config["eos_token_id"])
    add_weights(writer, config, folder / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), sys.argv[2])
