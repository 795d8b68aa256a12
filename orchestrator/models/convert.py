"""Turn a SmolLM2 or SmolLM3 checkpoint into a quantized GGUF file, without PyTorch and one tensor at a time."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, which the checkpoint uses)
import numpy as np
from safetensors import safe_open

_ROWS_AT_ONCE = 512  # quantizing takes several copies of its input in float32

# SmolLM3's own template holds today's date, which would spoil a saved prefix. This one also turns reasoning off.
_SMOLLM3_TEMPLATE = r"""
{%- set unthinking = '<think>\n\n</think>\n' -%}
{%- for message in messages -%}
{{- '<|im_start|>' + message.role + '\n' -}}
{{- {'system': '/no_think\n', 'assistant': unthinking}.get(message.role, '') + message.content + '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\n' + unthinking -}}{%- endif -%}
"""


def convert(files: Mapping[str, Path], target: Path, quantization: str, progress: Callable[[int, int], None]) -> None:
    """`files` are the checkpoint's, by name."""
    config = _read_json(files["config.json"])
    writer = gguf.GGUFWriter(target, config["model_type"])
    _add_shape(writer, config)
    _add_tokenizer(writer, files, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = []
    for shard in (path for name, path in files.items() if name.endswith(".safetensors")):
        with safe_open(shard, framework="numpy") as opened:
            shapes = {key: opened.get_slice(key).get_shape() for key in opened.offset_keys()}
        for key, shape in shapes.items():
            # The embeddings double as the output layer, where lost precision costs the most.
            kind = "F32" if len(shape) == 1 else "Q8_0" if "embed_tokens" in key else quantization
            dtype = gguf.GGMLQuantizationType[kind]
            size = math.prod(gguf.quant_shape_to_byte_shape(shape, dtype))
            writer.add_tensor_info(names.get_name(key, try_suffixes=(".weight",)), shape, np.dtype("f4"), size, dtype)
            tensors.append((shard, key, dtype))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (shard, key, dtype) in enumerate(tensors, 1):
        with safe_open(shard, framework="numpy") as opened:  # afresh, or all that was read would stay in memory
            weights = opened.get_tensor(key)
        if key.endswith("q_proj.weight"):
            weights = _interleave_rotary_halves(weights, config["num_attention_heads"])
        elif key.endswith("k_proj.weight"):
            weights = _interleave_rotary_halves(weights, config["num_key_value_heads"])
        parts = (weights[start : start + _ROWS_AT_ONCE] for start in range(0, len(weights), _ROWS_AT_ONCE))
        writer.write_tensor_data(np.concatenate([gguf.quants.quantize(part.astype("f4"), dtype) for part in parts]))
        progress(done, len(tensors))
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


def _add_tokenizer(writer: Any, files: Mapping[str, Path], config: dict[str, Any]) -> None:
    is_smollm3 = config["model_type"] == "smollm3"
    tokenizer = _read_json(files["tokenizer.json"])
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    added = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe" if is_smollm3 else "smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([added.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(
        _SMOLLM3_TEMPLATE if is_smollm3 else _read_json(files["tokenizer_config.json"])["chat_template"]
    )
