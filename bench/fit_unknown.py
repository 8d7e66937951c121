"""Shapes of architectures for which Berth cannot vouch without a check."""

from collections.abc import Callable

from fit_more_shapes import dense, routed, windows, with_norm_biases
from fit_shapes import LAYER_NORM, start, transformer
from fit_sparse_shapes import glm5_next
from make_gguf import Model


def rwkv7() -> Model:
    ranks = {"decay": 96, "iclr": 96, "value_residual_mix": 96, "gate": 320}
    m = start("rwkv7", 32, 2560, 65536, LAYER_NORM | {"wkv.head_size": 64})
    m.keys |= {f"attention.{name}_lora_rank": rank for name, rank in ranks.items()}
    m.keys |= {"feed_forward_length": 10240, "attention.head_count": 0}
    for suffix in (".weight", ".bias"):
        m.add(None, "token_embd_norm", m.width, suffix=suffix)
    for i in range(m.layers):
        m.norms(i, "attn_norm", "attn_norm_2", "time_mix_ln", "channel_mix_lerp_k")
        m.norms(i, *(f"time_mix_{name}" for name in ("w0", "a0", "v0", "k_k", "k_a", "r_k")))
        m.bias(i, "attn_norm_2", m.width)
        m.bias(i, "time_mix_ln", m.width)
        for name, rank in zip("wavg", ranks.values(), strict=True):
            m.add(i, f"time_mix_{name}1", m.width, rank)
            m.add(i, f"time_mix_{name}2", rank, m.width)
        m.add(i, "time_mix_lerp_fused", m.width, 1, 1, 6)
        for name in ("key", "value", "receptance", "output"):
            m.add(i, f"time_mix_{name}", m.width, m.width)
        m.add(i, "channel_mix_key", m.width, 10240)
        m.add(i, "channel_mix_value", 10240, m.width)
    return with_norm_biases(m)


def deepseek() -> Model:
    m = routed("deepseek", 28, 2048, (16, 16, 128), {}, head_norms=False)
    m.tensors[:] = [tensor for tensor in m.tensors if tensor.role != "exp_probs_b"]
    return m


def mellum() -> Model:
    """Its windows have a period that only llama.cpp knows."""
    m = start("mellum", 28, 2304, 98304, windows(1024))
    return transformer(m, (32, 4, 128), 896, experts=(64, 8), head_norms=True)


def smallthinker() -> Model:
    m = start("smallthinker", 52, 2560, 151936, windows(4096) | {"expert_gating_func": 1})
    return transformer(m, (28, 4, 128), 768, experts=(64, 6))


SHAPES: dict[str, Callable[[], Model]] = {
    "deepseek": deepseek,
    "glm5-next": glm5_next,
    "mellum": mellum,
    "orion": lambda: with_norm_biases(dense("orion", LAYER_NORM)),
    "rwkv7": rwkv7,
    "smallthinker": smallthinker,
    "xverse": lambda: dense("xverse"),
}
