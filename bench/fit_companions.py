"""Weightless projectors, and small language models that llama-server accepts beside them."""

import math
import struct
from pathlib import Path
from typing import Any, NamedTuple

import make_gguf
from make_gguf import Mix, Model, Type, align, pack_string, pack_value

TEXT_WIDTH = 2560


class Encoder(NamedTuple):
    layers: int
    width: int
    hidden: int
    patch: int
    image: int
    keys: dict[str, Any]


ENCODERS = {
    "gemma3": Encoder(27, 1152, 4304, 14, 896, {}),
    "gemma4v": Encoder(27, 1152, 4304, 16, 224, {}),
    "pixtral": Encoder(24, 1024, 4096, 14, 1540, {"clip.vision.spatial_merge_size": 2}),
    "qwen2.5vl_merger": Encoder(32, 1280, 3420, 14, 560, {"clip.vision.n_wa_pattern": 8}),
    "qwen3vl_merger": Encoder(27, 1152, 4304, 16, 768, {"clip.vision.spatial_merge_size": 2}),
}


def outer_tensors(kind: str, e: Encoder) -> dict[str, tuple[int, ...]]:
    patches = (e.patch, e.patch, 3, e.width)
    positions = (e.width, (e.image // e.patch) ** 2)
    merged = 4 * e.width
    qwen = {
        "v.patch_embd.weight.1": patches,
        "mm.0.weight": (merged, merged),
        "mm.0.bias": (merged,),
        "mm.2.weight": (merged, TEXT_WIDTH),
        "mm.2.bias": (TEXT_WIDTH,),
    }
    own: dict[str, dict[str, tuple[int, ...]]] = {
        "gemma3": {
            "v.position_embd.weight": positions,
            "mm.input_projection.weight": (TEXT_WIDTH, e.width),
            "mm.soft_emb_norm.weight": (e.width,),
        },
        "gemma4v": {
            "v.position_embd.weight": (e.width, 10240, 2),
            "mm.input_projection.weight": (e.width, TEXT_WIDTH),
        },
        "pixtral": {
            "v.token_embd.img_break": (TEXT_WIDTH,),
            "mm.input_norm.weight": (e.width,),
            "mm.patch_merger.weight": (merged, e.width),
            "mm.1.weight": (e.width, TEXT_WIDTH),
            "mm.2.weight": (TEXT_WIDTH, TEXT_WIDTH),
        },
        "qwen2.5vl_merger": qwen,
        "qwen3vl_merger": qwen
        | {"v.position_embd.weight": positions, "v.patch_embd.bias": (e.width,)},
    }
    return {"v.patch_embd.weight": patches} | own[kind]


def layer_tensors(kind: str, e: Encoder) -> dict[str, tuple[int, ...]]:
    roles: dict[str, tuple[int, ...]] = {"ln1": (e.width,), "ln2": (e.width,)}
    if kind == "qwen3vl_merger":
        roles["attn_qkv"] = (e.width, 3 * e.width)
    else:
        roles |= {f"attn_{part}": (e.width, e.width) for part in "qkv"}
    roles |= {"attn_out": (e.width, e.width), "ffn_up": (e.width, e.hidden)}
    roles["ffn_down"] = (e.hidden, e.width)
    if kind not in ("gemma3", "qwen3vl_merger"):
        roles["ffn_gate"] = roles["ffn_up"]
    tensors = {f"{role}.weight": shape for role, shape in roles.items()}
    if kind not in ("gemma4v", "pixtral"):
        tensors |= {f"{role}.bias": shape[-1:] for role, shape in roles.items()}
    return {f"v.blk.{i}.{name}": shape for i in range(e.layers) for name, shape in tensors.items()}


def write_projector(kind: str, path: Path) -> None:
    e = ENCODERS[kind]
    vision = {
        "block_count": e.layers,
        "embedding_length": e.width,
        "feed_forward_length": e.hidden,
        "patch_size": e.patch,
        "image_size": e.image,
        "projection_dim": TEXT_WIDTH,
        "attention.head_count": 16,
        "attention.layer_norm_epsilon": 1e-6,
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
    }
    keys = {"general.architecture": "clip", "clip.projector_type": kind, **e.keys}
    keys |= {"clip.has_vision_encoder": True} | {f"clip.vision.{k}": v for k, v in vision.items()}
    tensors = outer_tensors(kind, e) | layer_tensors(kind, e)
    header = struct.pack("<4sIQQ", b"GGUF", 3, len(tensors), len(keys))
    for key, value in keys.items():
        code, data = pack_value(value)
        header += pack_string(key) + struct.pack("<I", code) + data
    offset = 0
    for name, shape in tensors.items():
        stored = Type.F32 if len(shape) == 1 or "position" in name else Type.F16
        row = struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, stored.code, offset)
        header += pack_string(name) + row
        offset = align(offset + math.prod(shape) * stored.block_bytes)
    with path.open("wb") as file:
        file.write(header)
        file.truncate(align(len(header)) + offset)


def write_text_model(layers: int, width: int, path: Path) -> None:
    model = Model("llama", Mix.Q4_0, layers, width, vocab=32000, context=32768)
    model.keys["feed_forward_length"] = 3 * width
    for i in range(layers):
        model.norms(i, "attn_norm", "ffn_norm")
        model.attention(i, heads=width // 128, kv_heads=4, head_size=128)
        model.feed_forward(i, 3 * width)
    make_gguf.write_gguf("text", model, path, tokenizer=True)


def gemma4_assistant(target: Model) -> Model:
    """It has no caches of its own, and every layer of it predicts."""
    model = Model("gemma4-assistant", Mix.Q8_0, 4, 1024, target.vocab, target.context, tied=True)
    model.keys |= {key: value for key, value in target.keys.items() if "attention." in key}
    model.keys |= {
        "attention.head_count_kv": [8, 8, 8, 2],
        "attention.shared_kv_layers": 4,
        "attention.sliding_window_pattern": [True, True, True, False],
        "embedding_length_out": target.width,
        "feed_forward_length": 8192,
        "nextn_predict_layers": 4,
    }
    model.add(None, "nextn.pre_projection", 2 * target.width, model.width)
    model.add(None, "nextn.post_projection", model.width, target.width)
    model.add(None, "rope_freqs", 256)
    for i, size in enumerate((256, 256, 256, 512)):
        model.norms(i, "attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm")
        model.add(i, "attn_q", model.width, target.keys["attention.head_count"] * size)
        model.add(i, "attn_output", target.keys["attention.head_count"] * size, model.width)
        model.add(i, "attn_q_norm", size)
        model.add(i, "layer_output_scale", 1)
        model.feed_forward(i, 8192)
    return model


def eagle3(target: Model) -> Model:
    """It uses the target's embeddings and head."""
    model = Model("eagle3", Mix.Q8_0, 1, target.width, target.vocab, target.context, tied=True)
    del model.tensors[0]
    model.keys |= {"target_layers": [1, 2, 3], "target_hidden_size": target.width}
    model.keys |= {"attention.head_count": target.width // 128, "attention.head_count_kv": 8}
    model.keys["feed_forward_length"] = 3 * target.width
    model.add(None, "fc", 3 * target.width, target.width)
    model.norms(0, "attn_norm", "attn_norm_2", "ffn_norm")
    for role, width in (("q", target.width), ("k", 1024), ("v", 1024)):
        model.add(0, f"attn_{role}", 2 * target.width, width)
    model.add(0, "attn_output", target.width, target.width)
    model.feed_forward(0, 3 * target.width)
    return model
