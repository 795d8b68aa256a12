"""Turn a SmolLM2 checkpoint into a quantized GGUF file, without PyTorch."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, which the checkpoint uses)
import numpy as np
from safetensors import safe_open

CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def convert(checkpoint: Path, target: Path, quantization: str, progress: Callable[[int, int], None]) -> None:
    config = _read_json(checkpoint / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, checkpoint, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(checkpoint / "model.safetensors", framework="numpy") as tensors:
        keys = tensors.keys()
        for done, key in enumerate(keys, 1):
            weights = tensors.get_tensor(key).astype(np.float32)
            if key.endswith("q_proj.weight"):
                weights = _interleave_rotary_halves(weights, config["num_attention_heads"])
            elif key.endswith("k_proj.weight"):
                weights = _interleave_rotary_halves(weights, config["num_key_value_heads"])
            # The embeddings double as the output layer, where lost precision costs the most.
            kind = "F32" if weights.ndim == 1 else "Q8_0" if "embed_tokens" in key else quantization
            dtype = gguf.GGMLQuantizationType[kind]
            name = names.get_name(key, try_suffixes=(".weight",))
            writer.add_tensor(name, gguf.quants.quantize(weights, dtype), raw_dtype=dtype)
            progress(done, len(keys))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _interleave_rotary_halves(weights: Any, heads: int) -> Any:
    """Transformers stores each head's rotary pairs as two halves; llama.cpp wants them adjacent."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, rows // heads // 2, columns).swapaxes(1, 2).reshape(rows, columns)


def _add_shape(writer: Any, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: Any, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read_json(checkpoint / "tokenizer_config.json")["chat_template"])
