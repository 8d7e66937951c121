"""Model shapes beyond the corpus's, for its generator: one for each architecture that Berth knows.

They follow the published models in outline, and llama.cpp accepts them. A key that starts with a
slash is written without the architecture's name.
"""

from collections.abc import Callable
from typing import Any

from make_gguf import Mix, Model

Keys = dict[str, Any]

PLAIN = ("attn_norm", "ffn_norm")
AFTER = ("post_attention_norm", "post_ffw_norm")
HYBRID = ("attn_norm", "post_attention_norm")
LAYER_NORM = {"attention.layer_norm_epsilon": 1e-5}
SECTIONS = {"rope.dimension_sections": [24, 20, 20, 0]}


def start(arch: str, layers: int, width: int, vocab: int, keys: Keys, tied: bool = False) -> Model:
    model = Model(arch, Mix.Q4_K_M, layers, width, vocab, context=131072, tied=tied)
    model.keys |= keys
    return model


def ungated(
    m: Model, i: int, hidden: int, tag: str = "", *copies: int, fused: bool = False
) -> None:
    m.add(i, f"ffn_up{tag}", m.width, hidden * (2 if fused else 1), *copies)
    m.add(i, f"ffn_down{tag}", hidden, m.width, *copies)


def attention_biases(m: Model, i: int) -> None:
    for tensor in m.tensors[:]:
        if tensor.layer == i and tensor.role in ("attn_q", "attn_k", "attn_v"):
            m.bias(i, tensor.role, tensor.shape[1])


def transformer(
    m: Model,
    heads: tuple[int, int, int],
    hidden: int,
    norms: tuple[str, ...] = PLAIN,
    experts: tuple[int, int] | None = None,
    shared: int = 0,
    head_norms: bool = False,
    biased: bool = False,
) -> Model:
    """`heads` is query heads, key heads and their size; `experts` is their count and those used."""
    m.keys["feed_forward_length"] = hidden
    for i in range(m.layers):
        m.norms(i, *norms)
        m.attention(i, *heads)
        if head_norms:
            m.head_norms(i, heads[2])
        if biased:
            attention_biases(m, i)
        if experts:
            m.keys["expert_feed_forward_length"] = hidden
            m.experts(i, hidden, *experts)
        else:
            m.feed_forward(i, hidden)
        if shared:
            m.keys["expert_shared_feed_forward_length"] = shared
            m.feed_forward(i, shared, "_shexp")
    return m


def cohere2() -> Model:
    keys = LAYER_NORM | {"attention.sliding_window": 4096, "logit_scale": 0.25}
    m = start("cohere2", 32, 4096, 256000, keys, tied=True)
    return transformer(m, (32, 8, 128), 14336, ("attn_norm",))


def exaone4() -> Model:
    m = start("exaone4", 64, 5120, 102400, {"attention.sliding_window": 4096})
    return transformer(m, (40, 8, 128), 27392, AFTER, head_norms=True)


def gemma2() -> Model:
    keys = {"attn_logit_softcapping": 50.0, "final_logit_softcapping": 30.0}
    m = start("gemma2", 42, 3584, 256000, keys, tied=True)
    return transformer(m, (16, 8, 256), 14336, PLAIN + AFTER)


def granite(arch: str, experts: tuple[int, int] | None) -> Model:
    keys = {"embedding_scale": 12.0, "residual_scale": 0.22, "logit_scale": 16.0}
    m = start(arch, 32, 1536 if experts else 4096, 49159, keys, tied=True)
    return transformer(
        m, (24, 8, 64) if experts else (32, 8, 128), 1024 if experts else 12800, experts=experts
    )


def olmo2() -> Model:
    m = start("olmo2", 32, 4096, 100352, {"attention.sliding_window": 4096})
    for i in range(m.layers):
        m.norms(i, "attn_q_norm", "attn_k_norm")
    return transformer(m, (32, 32, 128), 11008, AFTER)


def qwen2(arch: str, keys: Keys) -> Model:
    return transformer(start(arch, 28, 3584, 152064, keys), (28, 4, 128), 18944, biased=True)


def qwen2moe() -> Model:
    m = start("qwen2moe", 24, 2048, 151936, {})
    for i in range(m.layers):
        m.add(i, "ffn_gate_inp_shexp", m.width)
    return transformer(m, (16, 16, 128), 1408, experts=(60, 4), shared=5632, biased=True)


def qwen3vl(arch: str, experts: tuple[int, int] | None) -> Model:
    m = start(arch, 36, 2048 if experts else 4096, 151936, SECTIONS | {"n_deepstack_layers": 3})
    return transformer(m, (32, 4, 128), 768 if experts else 12288, experts=experts, head_norms=True)


def llama4() -> Model:
    m = start("llama4", 48, 5120, 202048, {"interleave_moe_layer_step": 1})
    return transformer(m, (40, 8, 128), 8192, experts=(16, 1), shared=8192)


def starcoder2() -> Model:
    m = start("starcoder2", 40, 6144, 49152, LAYER_NORM | {"feed_forward_length": 24576})
    m.add(None, "output_norm", m.width, suffix=".bias")
    for i in range(m.layers):
        m.norms(i, *PLAIN)
        m.attention(i, 48, 4, 128)
        attention_biases(m, i)
        ungated(m, i, 24576)
        m.bias(i, "ffn_up", 24576)
        for role in (*PLAIN, "attn_output", "ffn_down"):
            m.bias(i, role, m.width)
    return m


def glm4() -> Model:
    m = start("glm4", 40, 4096, 151552, {"feed_forward_length": 13696, "rope.dimension_count": 64})
    for i in range(m.layers):
        m.norms(i, *PLAIN, *AFTER)
        m.attention(i, 32, 2, 128)
        attention_biases(m, i)
        ungated(m, i, 13696, fused=True)
    return m


def routing(hidden: int, dense_layers: int, dense_hidden: int) -> Keys:
    """Sigmoid scores with a bias, and one shared expert."""
    return {
        "feed_forward_length": dense_hidden,
        "leading_dense_block_count": dense_layers,
        "expert_feed_forward_length": hidden,
        "expert_shared_count": 1,
        "expert_gating_func": 2,
        "expert_weights_norm": True,
        "expert_weights_scale": 2.5,
    }


def routed_layer(m: Model, i: int, count: int, used: int) -> None:
    if i < m.keys["leading_dense_block_count"]:
        m.feed_forward(i, m.keys["feed_forward_length"])
        return
    m.experts(i, m.keys["expert_feed_forward_length"], count, used)
    m.bias(i, "exp_probs_b", count)
    if m.keys["expert_shared_count"]:
        m.feed_forward(i, m.keys["expert_feed_forward_length"], "_shexp")


def glm4moe() -> Model:
    m = start("glm4moe", 47, 4096, 151552, routing(1408, 1, 10944))
    for i in range(m.layers):
        m.norms(i, *HYBRID)
        m.attention(i, 96, 8, 128)
        attention_biases(m, i)
        routed_layer(m, i, 128, 8)
    return predictor(m)


def latent_attention(
    m: Model, i: int, heads: int, rank: int, plain: int, value: int, rope: int = 64
) -> None:
    latent = 512
    m.keys |= {
        "attention.head_count": heads,
        "attention.head_count_kv": 1,
        "attention.q_lora_rank": rank,
        "attention.kv_lora_rank": latent,
        "attention.key_length": latent + rope,
        "attention.value_length": latent,
        "attention.key_length_mla": plain + rope,
        "attention.value_length_mla": value,
        "rope.dimension_count": rope,
    }
    if rank:
        m.add(i, "attn_q_a", m.width, rank)
        m.add(i, "attn_q_a_norm", rank)
    m.add(i, "attn_q_b" if rank else "attn_q", rank or m.width, heads * (plain + rope))
    m.add(i, "attn_kv_a_mqa", m.width, latent + rope)
    m.add(i, "attn_kv_a_norm", latent)
    m.add(i, "attn_k_b", plain, latent, heads)
    m.add(i, "attn_v_b", latent, value, heads)
    m.add(i, "attn_output", heads * value, m.width)


def deepseek3() -> Model:
    groups = {"expert_group_count": 8, "expert_group_used_count": 4}
    m = start("deepseek2", 61, 7168, 129280, routing(2048, 3, 18432) | groups)
    for i in range(m.layers):
        m.norms(i, *PLAIN)
        latent_attention(m, i, heads=128, rank=1536, plain=128, value=128)
        routed_layer(m, i, 256, 8)
    return m


def gemma4(layers: int, width: int, hidden: int, heads: int, per_layer: int, experts: int) -> Model:
    """The small editions look up input for each layer and share caches; one has experts."""
    windowed = [i % 6 != 5 for i in range(layers)]
    kv_heads = [2 if per_layer or not each else 8 for each in windowed]
    m = start("gemma4", layers, width, 262144, {"final_logit_softcapping": 30.0}, tied=True)
    m.add(None, "rope_freqs", 256)
    if per_layer:
        m.add(None, "per_layer_token_embd", per_layer * layers, m.vocab)
        m.add(None, "per_layer_model_proj", width, per_layer * layers)
        m.add(None, "per_layer_proj_norm", per_layer)
    for i in range(layers):
        size = 256 if windowed[i] else 512
        m.norms(i, *PLAIN, *AFTER)
        m.attention(i, heads, kv_heads[i], size)
        if not per_layer and not windowed[i]:
            del m.tensors[-2]  # the keys serve as values
        m.head_norms(i, size)
        m.feed_forward(i, hidden)
        m.add(i, "layer_output_scale", 1)
        if per_layer:
            m.add(i, "inp_gate", width, per_layer)
            m.add(i, "proj", per_layer, width)
            m.norms(i, "post_norm")
        if experts:
            m.keys |= {"expert_count": experts, "expert_used_count": 8}
            m.norms(i, "pre_ffw_norm_2", "post_ffw_norm_1", "post_ffw_norm_2")
            m.add(i, "ffn_gate_inp", width, experts)
            m.add(i, "ffn_gate_inp", width, suffix=".scale")
            m.add(i, "ffn_gate_up_exps", width, 2 * 704, experts)
            m.add(i, "ffn_down_exps", 704, width, experts)
            m.add(i, "ffn_down_exps", experts, suffix=".scale")
    m.keys |= {
        "feed_forward_length": hidden,
        "expert_feed_forward_length": 704,
        "embedding_length_per_layer_input": per_layer,
        "attention.head_count_kv": kv_heads,
        "attention.sliding_window": 1024,
        "attention.sliding_window_pattern": windowed,
        "attention.shared_kv_layers": 18 if per_layer else 0,
    }
    for part in ("key", "value"):
        m.keys |= {f"attention.{part}_length": 512, f"attention.{part}_length_swa": 256}
    return m


def mamba2_layer(m: Model, i: int, inner: int, state: int, heads: int, groups: int) -> None:
    mixed = inner + 2 * groups * state
    m.state_space(inner, state, heads, groups)
    m.add(i, "ssm_in", m.width, inner + mixed + heads)
    m.add(i, "ssm_conv1d", 4, mixed)
    m.bias(i, "ssm_conv1d", mixed)
    m.bias(i, "ssm_dt", heads)
    m.add(i, "ssm_a", 1, heads, suffix="")
    m.add(i, "ssm_d", 1, heads, suffix="")
    m.add(i, "ssm_norm", inner // groups, groups)
    m.add(i, "ssm_out", inner, m.width)


def mamba2() -> Model:
    m = start("mamba2", 64, 4096, 32768, {"feed_forward_length": 0, "attention.head_count": 128})
    for i in range(m.layers):
        m.norms(i, "attn_norm")
        mamba2_layer(m, i, 8192, 128, heads=128, groups=8)
    return m


def falcon_h1() -> Model:
    m = start("falcon-h1", 44, 3072, 130049, {})
    for i in range(m.layers):
        mamba2_layer(m, i, 3072, 256, heads=24, groups=1)
        m.add(i, "ffn_norm", m.width, suffix="")
    return transformer(m, (12, 2, 128), 12288, ("attn_norm",))


def nemotron_h(arch: str, experts: int) -> Model:
    """Each layer is one thing: Mamba, attention or a feed-forward network."""
    kinds = "MFMFMAF" * 7 + "MF"
    m = start(arch, len(kinds), 2688, 131072, LAYER_NORM)
    for i, kind in enumerate(kinds):
        m.norms(i, "attn_norm")
        if kind == "M":
            mamba2_layer(m, i, 4096, 128, heads=64, groups=8)
        elif kind == "A":
            m.attention(i, 32, 2, 128)
        elif experts:
            m.keys |= routing(1856, 0, 0) | {"expert_shared_feed_forward_length": 3712}
            m.keys |= {"expert_count": experts, "expert_used_count": 6}
            m.add(i, "ffn_gate_inp", m.width, experts)
            m.bias(i, "exp_probs_b", experts)
            ungated(m, i, 1856, "_exps", experts)
            ungated(m, i, 3712, "_shexp")
        else:
            ungated(m, i, 15680)
    m.keys["attention.head_count_kv"] = [2 * (kind == "A") for kind in kinds]
    m.keys["feed_forward_length"] = [15680 * (kind == "F") for kind in kinds]
    return m


def jamba() -> Model:
    inner, state, rank = 8192, 16, 256
    m = start("jamba", 32, 4096, 65536, {"feed_forward_length": 14336})
    m.state_space(inner, state, rank)
    kv_heads = [8 * (i % 8 == 4) for i in range(m.layers)]
    for i in range(m.layers):
        m.norms(i, *PLAIN)
        if kv_heads[i]:
            m.attention(i, 32, 8, 128)
        else:
            m.add(i, "ssm_in", m.width, 2 * inner)
            m.add(i, "ssm_conv1d", 4, inner)
            m.bias(i, "ssm_conv1d", inner)
            m.add(i, "ssm_x", inner, rank + 2 * state)
            m.add(i, "ssm_dt", rank, inner)
            m.bias(i, "ssm_dt", inner)
            for part, length in (("dt", rank), ("b", state), ("c", state)):
                m.add(i, f"ssm_{part}_norm", length)
            m.add(i, "ssm_a", state, inner, suffix="")
            m.add(i, "ssm_d", inner, suffix="")
            m.add(i, "ssm_out", inner, m.width)
        if i % 2:
            m.experts(i, 14336, count=16, used=2)
        else:
            m.feed_forward(i, 14336)
    m.keys["attention.head_count_kv"] = kv_heads
    return m


def lfm2(arch: str, dense_layers: int) -> Model:
    keys = routing(1792, dense_layers, 7168) | {"expert_shared_count": 0, "shortconv.l_cache": 3}
    m = start(arch, 24, 2048, 65536, keys | {"expert_weights_scale": 1.0}, tied=True)
    del m.tensors[-1]
    m.add(None, "token_embd_norm", m.width)
    kv_heads = [8 * (i % 4 == 2) for i in range(m.layers)]
    for i in range(m.layers):
        m.norms(i, *PLAIN)
        if kv_heads[i]:
            m.attention(i, 32, 8, 64)
            m.head_norms(i, 64)
        else:
            m.add(i, "shortconv", 3, m.width, suffix=".conv.weight")  # which keeps it in f32
            m.add(i, "shortconv.in_proj", m.width, 3 * m.width)
            m.add(i, "shortconv.out_proj", m.width, m.width)
        routed_layer(m, i, 32, 4)
    m.keys["attention.head_count_kv"] = kv_heads
    return m


def predictor(m: Model) -> Model:
    """Makes the last block one that predicts a further token."""
    m.keys["nextn_predict_layers"] = 1
    m.add(m.layers - 1, "nextn.eh_proj", 2 * m.width, m.width)
    m.norms(m.layers - 1, "nextn.enorm", "nextn.hnorm", "nextn.shared_head_norm")
    return m


def qwen35(arch: str, layers: int, width: int, heads: int, hidden: int, experts: int) -> Model:
    """An odd number of layers ends with a predictor."""
    inner, state, groups = 2 * heads * 128, 128, 16
    mixed = inner + 2 * groups * state
    keys = {"rope.dimension_sections": [11, 11, 10, 0], "rope.dimension_count": 64}
    m = start(arch, layers, width, 248320, keys | {"feed_forward_length": hidden})
    m.state_space(inner, state, 2 * heads, groups)
    for i in range(layers):
        m.norms(i, *HYBRID)
        if i % 4 == 3 or i == layers - 1:
            m.attention(i, heads, 4, 256, gated=True)
            m.head_norms(i, 256)
        else:
            m.add(i, "attn_qkv", width, mixed)
            m.add(i, "attn_gate", width, inner)
            m.add(i, "ssm_conv1d", 4, mixed)
            m.bias(i, "ssm_dt", 2 * heads)
            m.add(i, "ssm_a", 2 * heads, suffix="")
            m.add(i, "ssm_alpha", width, 2 * heads)
            m.add(i, "ssm_beta", width, 2 * heads)
            m.add(i, "ssm_norm", state)
            m.add(i, "ssm_out", inner, width)
        if experts:
            m.keys["expert_feed_forward_length"] = hidden
            m.experts(i, hidden, experts, used=8)
            m.add(i, "ffn_gate_inp_shexp", width)
        m.feed_forward(i, hidden, "_shexp" if experts else "")
    m.keys |= {"attention.key_length": 256, "attention.value_length": 256}
    return predictor(m) if layers % 2 else m


def minimax_m2() -> Model:
    keys = routing(1536, 0, 1536) | {"expert_shared_count": 0, "expert_weights_scale": 1.0}
    m = start("minimax-m2", 62, 3072, 200064, keys | {"rope.dimension_count": 64})
    for i in range(m.layers):
        m.norms(i, *PLAIN)
        m.attention(i, 48, 8, 128)
        m.add(i, "attn_q_norm", 48 * 128)
        m.add(i, "attn_k_norm", 8 * 128)
        routed_layer(m, i, 256, 8)
    return m


def plain(arch: str, norms: tuple[str, ...] = PLAIN) -> Model:
    return transformer(start(arch, 40, 5120, 131072, {}), (32, 8, 128), 16384, norms)


SHAPES: dict[str, Callable[[], Model]] = {
    "cohere2": cohere2,
    "deepseek3": deepseek3,
    "exaone4": exaone4,
    "falcon-h1": falcon_h1,
    "gemma2": gemma2,
    "gemma4": lambda: gemma4(60, 5376, 21504, heads=32, per_layer=0, experts=0),
    "gemma4-experts": lambda: gemma4(30, 2816, 2112, heads=16, per_layer=0, experts=128),
    "gemma4-small": lambda: gemma4(42, 2560, 10240, heads=8, per_layer=256, experts=0),
    "glm4": glm4,
    "glm4moe": glm4moe,
    "granite": lambda: granite("granite", None),
    "granitemoe": lambda: granite("granitemoe", (40, 8)),
    "jamba": jamba,
    "lfm2": lambda: lfm2("lfm2", dense_layers=24),
    "lfm2moe": lambda: lfm2("lfm2moe", dense_layers=2),
    "llama4": llama4,
    "mamba2": mamba2,
    "minimax-m2": minimax_m2,
    "mistral3": lambda: plain("mistral3"),
    "nemotron_h": lambda: nemotron_h("nemotron_h", experts=0),
    "nemotron_h_moe": lambda: nemotron_h("nemotron_h_moe", experts=128),
    "olmo2": olmo2,
    "qwen2": lambda: qwen2("qwen2", {}),
    "qwen2moe": qwen2moe,
    "qwen2vl": lambda: qwen2("qwen2vl", SECTIONS),
    "qwen35": lambda: qwen35("qwen35", 65, 5120, heads=24, hidden=17408, experts=0),
    "qwen35moe": lambda: qwen35("qwen35moe", 41, 2048, heads=16, hidden=512, experts=256),
    "qwen3vl": lambda: qwen3vl("qwen3vl", None),
    "qwen3vlmoe": lambda: qwen3vl("qwen3vlmoe", (128, 8)),
    "seed_oss": lambda: plain("seed_oss", HYBRID),
    "starcoder2": starcoder2,
}
