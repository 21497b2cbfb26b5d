"""Writes a tiny model that has one token for each byte, and answers every prompt with "k".

A server's count of tokens for this model is a count of bytes, so it shows exactly whether a prompt was cut.
"""

from pathlib import Path

import gguf
import numpy as np

WIDTH = 64
SPECIAL = ["<unk>", "<s>", "</s>"]
END = SPECIAL.index("</s>")
ANSWER = len(SPECIAL) + ord("k")


def tensors(tokens: int) -> dict[str, np.ndarray]:
    """The one layer does nothing. Any token leads to "k", and that leads to the end."""
    embedding = np.zeros((tokens, WIDTH), np.float32)
    embedding[:, 0] = 1
    embedding[ANSWER] = np.eye(WIDTH)[1]
    output = np.zeros((tokens, WIDTH), np.float32)
    output[ANSWER, 0] = output[END, 1] = 10
    ones, zeros = np.ones(WIDTH, np.float32), np.zeros((WIDTH, WIDTH), np.float32)
    matrices = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    return {
        "token_embd": embedding,
        "output": output,
        **dict.fromkeys(["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"], ones),
        **{f"blk.0.{name}": zeros for name in matrices},
    }


def write(path: Path) -> None:
    vocabulary = SPECIAL + [f"<0x{byte:02X}>" for byte in range(256)] + ["\u2581"]
    kinds = gguf.TokenType
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(131072)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_head_count_kv(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(vocabulary)
    writer.add_token_scores([0.0] * len(vocabulary))
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256, kinds.NORMAL])
    writer.add_bos_token_id(SPECIAL.index("<s>"))
    writer.add_eos_token_id(END)
    for name, tensor in tensors(len(vocabulary)).items():
        writer.add_tensor(f"{name}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
