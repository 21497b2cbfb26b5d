"""Convert a SmolLM2 download (safetensors) to an f16 GGUF file.

Usage: to_gguf.py MODEL_DIR OUT.gguf
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]


def add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def add_tokenizer(writer: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    tokens = {index: text for text, index in tokenizer["model"]["vocab"].items()}
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[i] for i in range(len(tokens))])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(len(tokens))]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def interleave(tensor: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """llama.cpp pairs rotary dimensions side by side; the download keeps them in two halves."""
    return tensor.reshape(heads, 2, tensor.shape[0] // heads // 2, -1).swapaxes(1, 2).reshape(tensor.shape)


def add_tensors(writer: gguf.GGUFWriter, config: Json, weights: Path) -> None:
    raw = np.memmap(weights, np.uint8, "r")
    data_start = 8 + int(raw[:8].view("<u8")[0])
    header = json.loads(bytes(raw[8:data_start]))
    header.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, entry in header.items():
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        if gguf_name is None or entry["dtype"] != "BF16":
            sys.exit(f"{weights}: {name} ({entry['dtype']}) is not a BF16 tensor of a Llama model")
        start, end = (data_start + offset for offset in entry["data_offsets"])
        bits = np.asarray(raw[start:end]).view("<u2").astype(np.uint32) << 16
        tensor = bits.view(np.float32).reshape(entry["shape"])
        if "q_proj" in name:
            tensor = interleave(tensor, config["num_attention_heads"])
        elif "k_proj" in name:
            tensor = interleave(tensor, config["num_key_value_heads"])
        writer.add_tensor(gguf_name, tensor.astype(np.float16) if tensor.ndim == 2 else tensor)


def convert(source: Path, out: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_name(source.name)
    add_architecture(writer, config)
    add_tokenizer(writer, config, json.loads((source / "tokenizer.json").read_bytes()))
    add_tensors(writer, config, source / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file(progress=True)
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
