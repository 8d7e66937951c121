"""More shapes like those of fit_shapes.py: models that attend to only some of their context."""

from collections.abc import Callable

import fit_shapes
from fit_more_shapes import routed, unquantised
from fit_shapes import PLAIN, latent_attention, predictor, qwen35, routed_layer, routing, start
from make_gguf import Mix, Model


def indexer(m: Model, heads: int, picks: int) -> None:
    sizes = {"head_count": heads, "key_length": 128, "top_k": picks}
    m.keys |= {f"attention.indexer.{key}": size for key, size in sizes.items()}


def latent(arch: str, layers: int, width: int, heads: int, experts: int, indexed: bool) -> Model:
    m = start(arch, layers, width, 129280, routing(2048, 3, 18432))
    m.keys["rope.scaling.yarn_log_multiplier"] = 0.1
    for i in range(layers):
        m.norms(i, *PLAIN)
        latent_attention(m, i, heads, rank=1536, plain=128, value=128)
        routed_layer(m, i, experts, 8)
        if indexed:
            indexer(m, 64, 2048)
            m.add(i, "indexer.k_norm", 128)
            m.bias(i, "indexer.k_norm", 128)
            m.add(i, "indexer.proj", width, 64)
            m.add(i, "indexer.attn_k", width, 128)
            m.add(i, "indexer.attn_q_b", 1536, 64 * 128)
    return m


def glm5() -> Model:
    m = predictor(latent("glm-dsa", 79, 6144, heads=64, experts=256, indexed=True))
    m.keys["attention.indexer.types"] = [int(i < 2 or i % 4 == 2) for i in range(78)]
    return m


def streams(m: Model, i: int) -> None:
    m.keys |= {"hyper_connection.count": 4, "hyper_connection.sinkhorn_iterations": 20}
    m.keys["hyper_connection.epsilon"] = 1e-6
    for branch in ("attn", "ffn"):
        m.add(i, f"hc_{branch}_fn", 4 * m.width, 24)
        m.add(i, f"hc_{branch}_base", 24)
        m.add(i, f"hc_{branch}_scale", 3)


def compressor(m: Model, i: int, owner: str, size: int, ratio: int) -> None:
    wide = size * (2 if ratio == 4 else 1)
    m.add(i, f"{owner}_compressor_kv", m.width, wide)
    m.add(i, f"{owner}_compressor_gate", m.width, wide)
    m.add(i, f"{owner}_compressor_ape", wide, ratio)
    m.add(i, f"{owner}_compressor_norm", size)


def deepseek4() -> Model:
    ratios = [0, 0] + [4, 128] * 20 + [4]
    attention = {"head_count": 64, "head_count_kv": 1, "key_length": 512, "value_length": 512}
    attention |= {"q_lora_rank": 1024, "sliding_window": 128}
    attention |= {"output_group_count": 8, "output_lora_rank": 1024}
    m = start("deepseek4", len(ratios), 4096, 129280, routing(2048, 0, 2048))
    m.mix = Mix.MXFP4_MOE
    m.keys |= {f"attention.{key}": size for key, size in attention.items()}
    m.keys |= {"attention.compress_ratios": ratios, "attention.compress_rope_freq_base": 1.6e5}
    m.keys |= {"expert_gating_func": 4, "swiglu_clamp_exp": 10.0, "hash_layer_count": 0}
    m.keys["rope.dimension_count"] = 64
    indexer(m, 64, 512)
    for part, shape in (("fn", (4 * m.width, 4)), ("base", (4,)), ("scale", (1,))):
        m.add(None, f"output_hc_{part}", *shape)
    for i, ratio in enumerate(ratios):
        m.norms(i, *PLAIN)
        streams(m, i)
        m.add(i, "attn_sinks", 64)
        m.add(i, "attn_q_a", m.width, 1024)
        m.add(i, "attn_q_a_norm", 1024)
        m.add(i, "attn_q_b", 1024, 64 * 512)
        m.add(i, "attn_kv", m.width, 512)
        m.add(i, "attn_kv_a_norm", 512)
        m.add(i, "attn_output_a", 8 * 512, 8 * 1024)
        m.add(i, "attn_output_b", 8 * 1024, m.width)
        if ratio:
            compressor(m, i, "attn", 512, ratio)
        if ratio == 4:
            compressor(m, i, "indexer", 128, ratio)
            m.add(i, "indexer.proj", m.width, 64)
            m.add(i, "indexer.attn_q_b", 1024, 64 * 128)
        routed_layer(m, i, 256, 6)
    return m


def kimi(arch: str, layers: int, width: int, heads: int) -> Model:
    """Three layers of delta attention to each of latent attention."""
    inner = heads * 128
    m = start(arch, layers, width, 163840, routing(1024, 1, 9216))
    m.keys |= {"ssm.conv_kernel": 4, "kda.head_dim": 128}
    for i in range(layers):
        m.norms(i, *PLAIN)
        routed_layer(m, i, 256, 8)
        if i % 4 == 3:
            rank, rope = 0 if arch == "kimi-linear" else 1536, 0 if arch == "glm5-next" else 64
            latent_attention(m, i, heads, rank, plain=128, value=128, rope=rope)
            continue
        for part in "qkv":
            unquantised(m, i, f"ssm_conv1d_{part}", 4, 1, inner)
            m.add(i, f"attn_{part}", width, inner)
        for gate in "fg" if arch != "kimi-k3" else "f":
            m.add(i, f"ssm_{gate}_a", width, 128)
            m.add(i, f"ssm_{gate}_b", 128, inner)
        if arch == "kimi-k3":
            m.add(i, "ssm_g", width, inner)
        m.add(i, "ssm_beta", width, heads)
        m.add(i, "ssm_a", *((1, heads) if arch == "kimi-linear" else (heads,)), suffix="")
        m.bias(i, "ssm_dt", inner)
        m.add(i, "ssm_norm", 128)
        m.add(i, "attn_output", inner, width)
    m.keys["attention.head_count_kv"] = [int(i % 4 == 3) for i in range(layers)]
    return m


def minimax_m3() -> Model:
    m = routed("minimax-m3", 40, 4096, (64, 4, 128), {})
    indexer(m, 4, 16)
    m.keys |= {"attention.indexer.block_size": 128, "attention.indexer.local_blocks": 1}
    for i in range(1, m.layers):
        block_indexer(m, i)
    return m


def block_indexer(m: Model, i: int) -> None:
    m.add(i, "indexer.q_proj", m.width, 4 * 128)
    m.add(i, "indexer.k_proj", m.width, 128)
    m.add(i, "indexer.q_norm", 128)
    m.add(i, "indexer.k_norm", 128)


def qwen4() -> Model:
    m = qwen35("qwen4exp", 48, 2560, heads=24, hidden=640, experts=256)
    m.tensors[:] = [
        t for t in m.tensors if t.role not in ("attn_norm", "post_attention_norm", "output_norm")
    ]
    m.keys |= {"hyper_connection.count": 4, "hyper_connection.low_rank": 256}
    m.keys["attention.compress_ratios"] = [4 * (i % 4 == 3) for i in range(m.layers)]
    indexer(m, 4, 2048)
    owners: list[tuple[int | None, str]] = [(None, "output_hc")]
    owners += [(i, f"hc_{branch}") for i in range(m.layers) for branch in ("attn", "ffn")]
    for layer, owner in owners:
        m.add(layer, f"{owner}_norm", 4 * m.width)
        m.add(layer, f"{owner}_down", 4 * m.width, 256)
        m.add(layer, f"{owner}_up", 256, 4 * m.width)
        if layer is not None:
            m.add(layer, f"{owner}_inject", 4 * m.width, 4)
    for i in range(3, m.layers, 4):
        block_indexer(m, i)
    return m


def glm5_next() -> Model:
    m = kimi("glm5-next", 44, 4096, 64)
    indexer(m, 32, 2048)
    m.keys["attention.indexer.kpool"] = 4
    for i in range(m.layers):
        streams(m, i)
        if i % 4 == 3:
            m.add(i, "indexer.k_norm", 128)
            m.bias(i, "indexer.k_norm", 128)
            m.add(i, "indexer.proj", m.width, 32)
            m.add(i, "indexer.attn_k", m.width, 128)
            m.add(i, "indexer.attn_q_b", 1536, 32 * 128)
            m.add(i, "indexer_compressor_gate", m.width, 128)
            m.add(i, "indexer_compressor_ape", 128, 4)
    return m


def latent_experts(m: Model, width: int, name: str) -> Model:
    for tensor in [tensor for tensor in m.tensors if tensor.role.endswith("_exps")]:
        m.tensors.remove(tensor)
        m.add(tensor.layer, tensor.role, *(width if n == m.width else n for n in tensor.shape))
        if tensor.role == "ffn_down_exps":
            m.add(tensor.layer, f"{name}_down", m.width, width)
            m.add(tensor.layer, f"{name}_up", width, m.width)
    return m


def kimi_k3() -> Model:
    m = kimi("kimi-k3", 48, 4096, 48)
    m.keys |= {"attn_res.block_size": 12, "activation.situ_beta": 4.0}
    m.keys["activation.situ_linear_beta"] = 25.0
    m.add(None, "output_res_score", m.width)
    for i in range(m.layers):
        m.norms(i, "attn_res_score", "ffn_res_score")
    m.keys["expert_latent_length"] = 2048
    return latent_experts(m, 2048, "ffn_routed")


def nemotron_super() -> Model:
    m = fit_shapes.SHAPES["nemotron_h_moe"]()
    m.keys["moe_latent_size"] = 1024
    return latent_experts(m, 1024, "ffn_latent")


SHAPES: dict[str, Callable[[], Model]] = {
    "deepseek32": lambda: predictor(latent("deepseek32", 62, 7168, 128, 256, indexed=True)),
    "deepseek4": deepseek4,
    "glm-dsa": glm5,
    "kimi-k3": kimi_k3,
    "kimi-linear": lambda: kimi("kimi-linear", 28, 2304, 32),
    "minimax-m3": minimax_m3,
    "mistral4": lambda: latent("mistral4", 36, 4096, 32, 128, indexed=False),
    "nemotron-super": nemotron_super,
    "qwen4exp": qwen4,
}
