"""Shapes that played no part in writing the formulas. One that prompts a fix belongs in
fit_shapes.py from then on."""

from collections.abc import Callable

from fit_shapes import (
    AFTER,
    HYBRID,
    PLAIN,
    attention_biases,
    latent_attention,
    qwen35,
    routed_layer,
    routing,
    start,
    transformer,
    ungated,
)
from make_gguf import Mix, Model


def phi4() -> Model:
    keys = {"feed_forward_length": 17920, "attention.head_count": 40, "attention.head_count_kv": 10}
    m = start("phi3", 40, 5120, 100352, keys)
    for i in range(m.layers):
        m.norms(i, *PLAIN)
        m.add(i, "attn_qkv", m.width, m.width + 2 * 1280)
        m.add(i, "attn_output", m.width, m.width)
        ungated(m, i, 17920, fused=True)
    return m


def gemma3_12b() -> Model:
    m = start("gemma3", 48, 3840, 262208, {"attention.sliding_window": 1024}, tied=True)
    return transformer(m, (16, 8, 256), 15360, PLAIN + AFTER, head_norms=True)


def gpt_oss_120b() -> Model:
    m = start("gpt-oss", 36, 2880, 201088, {"attention.sliding_window": 128})
    m.mix = Mix.MXFP4_MOE
    transformer(m, (64, 8, 64), 2880, HYBRID, experts=(128, 4))
    for i in range(m.layers):
        attention_biases(m, i)
        m.add(i, "attn_sinks", 64)
        m.bias(i, "attn_output", m.width)
        m.bias(i, "ffn_gate_inp", 128)
        for role in ("gate", "up", "down"):
            m.bias(i, f"ffn_{role}_exps", 2880, 128)
    return m


def glm47_flash() -> Model:
    m = start("deepseek2", 47, 2048, 154880, routing(1536, 1, 10240))
    for i in range(m.layers):
        m.norms(i, *PLAIN)
        latent_attention(m, i, heads=20, rank=768, plain=192, value=256)
        routed_layer(m, i, 64, 4)
    return m


SHAPES: dict[str, Callable[[], Model]] = {
    "phi4": phi4,
    "gemma3-12b": gemma3_12b,
    "gpt-oss-120b": gpt_oss_120b,
    "glm4.7-flash": glm47_flash,
    "qwen3.5-9b": lambda: qwen35("qwen35", 32, 4096, heads=16, hidden=12288, experts=0),
}
