"""More shapes like those of fit_shapes.py, for architectures that are made of the usual parts."""

from collections.abc import Callable
from dataclasses import replace

from fit_shapes import (
    AFTER,
    LAYER_NORM,
    PLAIN,
    Keys,
    plain,
    predictor,
    routed_layer,
    routing,
    start,
    transformer,
    ungated,
)
from make_gguf import Model


def unquantised(m: Model, i: int, role: str, *shape: int) -> None:
    """The generator takes only a tensor with the plain suffix for a matrix."""
    m.add(i, f"{role}.weight", *shape, suffix="")


def routed(
    arch: str,
    layers: int,
    width: int,
    heads: tuple[int, int, int],
    keys: Keys,
    norms: tuple[str, ...] = PLAIN,
    head_norms: bool = True,
    gate: int = 0,
) -> Model:
    """Plain attention, and experts after the first layer. `gate` is the attention gate's width."""
    m = start(arch, layers, width, 151936, routing(1280, 1, 3 * width) | keys)
    m.keys["expert_shared_feed_forward_length"] = 1280
    for i in range(layers):
        m.norms(i, *norms)
        m.attention(i, *heads)
        if head_norms:
            m.head_norms(i, heads[2])
        if gate:
            m.add(i, "attn_gate", width, gate)
        routed_layer(m, i, 128, 8)
    return m


def windows(size: int, layers: int = 0, period: int = 4) -> Keys:
    pattern = [i % period != 0 for i in range(layers)]
    listed: Keys = {"attention.sliding_window_pattern": pattern} if layers else {}
    return {"attention.sliding_window": size} | listed


def dense(
    arch: str,
    keys: Keys | None = None,
    norms: tuple[str, ...] = PLAIN,
    head_norms: bool = False,
    tied: bool = False,
) -> Model:
    m = start(arch, 36, 4096, 128256, keys or {}, tied)
    return transformer(m, (32, 8, 128), 12288, norms, head_norms=head_norms)


def gateless(
    arch: str, keys: Keys, norms: tuple[str, ...] = PLAIN, head_norms: bool = False
) -> Model:
    m = start(arch, 32, 4096, 131072, keys | {"feed_forward_length": 21504})
    for i in range(m.layers):
        m.norms(i, *norms)
        m.attention(i, 32, 8, 128)
        ungated(m, i, 21504)
        if head_norms:
            m.head_norms(i, 128)
    return m


def with_norm_biases(m: Model) -> Model:
    for tensor in m.tensors[:]:
        if tensor.role in (*PLAIN, "output_norm"):
            m.add(tensor.layer, tensor.role, m.width, suffix=".bias")
    return m


def gated(m: Model) -> Model:
    for i in range(m.layers):
        m.add(i, "attn_gate", m.width, 32 * 128)
    return m


def hy_v3() -> Model:
    m = predictor(routed("hy_v3", 41, 4096, (64, 8, 128), {}))
    m.tensors[:] = [replace(t, suffix="") if t.role == "exp_probs_b" else t for t in m.tensors]
    return m


def phimoe() -> Model:
    m = transformer(start("phimoe", 32, 4096, 32064, {}), (32, 8, 128), 6400, experts=(16, 2))
    m.add(None, "output", m.vocab, suffix=".bias")
    for i in range(m.layers):
        m.bias(i, "attn_output", m.width)
    return with_norm_biases(m)


def gemma3n() -> Model:
    m = start("gemma3n", 35, 2048, 262400, {"attention.sliding_window": 512}, tied=True)
    m.add(None, "altup_proj", m.width, m.width, 3)
    m.add(None, "altup_unembd_proj", m.width, m.width, 3)
    m.add(None, "per_layer_token_embd", 256 * m.layers, m.vocab)
    m.add(None, "per_layer_model_proj", m.width, 256 * m.layers)
    m.add(None, "per_layer_proj_norm", 256)
    for i in range(m.layers):
        m.norms(i, "post_norm", "altup_correct_scale", "altup_router_norm", "laurel_post_norm")
        m.add(i, "inp_gate", m.width, 256)
        m.add(i, "proj", 256, m.width)
        unquantised(m, i, "altup_correct_coef", 4, 4)
        unquantised(m, i, "altup_predict_coef", 4, 16)
        m.add(i, "altup_router", m.width, 4)
        m.add(i, "laurel_l", m.width, 64)
        m.add(i, "laurel_r", 64, m.width)
    return transformer(m, (8, 2, 256), 16384, PLAIN + AFTER, head_norms=True)


def bert(arch: str) -> Model:
    keys = LAYER_NORM | {"attention.causal": False, "pooling_type": 1, "feed_forward_length": 4096}
    m = start(arch, 24, 1024, 250002, keys | {"context_length": 8192}, tied=True)
    m.keys["/tokenizer.ggml.token_type_count"] = 1
    del m.tensors[-1]
    m.add(None, "token_types", m.width, 1)
    if arch == "bert":
        m.add(None, "position_embd", m.width, 8192)
    for layer, norm in [(None, "token_embd_norm")] + [
        (i, norm) for i in range(m.layers) for norm in ("attn_output_norm", "layer_output_norm")
    ]:
        m.add(layer, norm, m.width)
        m.add(layer, norm, m.width, suffix=".bias")
    for i in range(m.layers):
        m.attention(i, 16, 16, 64)
        if arch == "bert":
            ungated(m, i, 4096)
        else:
            m.feed_forward(i, 4096)
    return m


def embedding_gemma() -> Model:
    m = start("gemma-embedding", 24, 768, 262144, windows(512) | {"pooling_type": 1}, tied=True)
    return transformer(m, (3, 1, 256), 1152, PLAIN + AFTER, head_norms=True)


SCALES = {"embedding_scale": 12.0, "residual_scale": 0.22, "logit_scale": 16.0}
XIELU = {f"/xielu.{key}": [0.5] * 32 for key in ("alpha_n", "alpha_p", "beta", "eps")}

SHAPES: dict[str, Callable[[], Model]] = {
    "afmoe": lambda: routed(
        "afmoe", 32, 2048, (32, 4, 128), windows(2048), PLAIN + AFTER, gate=4096
    ),
    "apertus": lambda: gateless("apertus", XIELU, head_norms=True),
    "arcee": lambda: gateless("arcee", {}),
    "bert": lambda: bert("bert"),
    "command-r": lambda: dense("command-r", LAYER_NORM, ("attn_norm",), tied=True),
    "dots1": lambda: routed("dots1", 62, 4096, (32, 32, 128), {}),
    "ernie4_5": lambda: dense("ernie4_5"),
    "ernie4_5-moe": lambda: routed(
        "ernie4_5-moe", 28, 2560, (20, 4, 128), {"interleave_moe_layer_step": 1}, head_norms=False
    ),
    "exaone": lambda: plain("exaone"),
    "exaone-moe": lambda: routed("exaone-moe", 48, 6144, (64, 8, 128), windows(128)),
    "gemma": lambda: dense("gemma", tied=True),
    "gemma-embedding": embedding_gemma,
    "gemma3n": gemma3n,
    "hunyuan-dense": lambda: dense("hunyuan-dense", head_norms=True),
    "hunyuan-moe": lambda: transformer(
        start("hunyuan-moe", 32, 4096, 128167, {}),
        (32, 8, 128),
        3072,
        experts=(64, 8),
        shared=3072,
        head_norms=True,
    ),
    "hy_v3": hy_v3,
    "internlm2": lambda: dense("internlm2"),
    "laguna": lambda: routed("laguna", 40, 2048, (48, 8, 128), windows(512), gate=48),
    "mimo2": lambda: routed(
        "mimo2",
        48,
        4096,
        (64, 4, 128),
        windows(128, 48, 6) | {"expert_shared_count": 0},
        head_norms=False,
    ),
    "minicpm": lambda: dense("minicpm", SCALES),
    "muse-glimmer": lambda: gated(
        dense("muse-glimmer", windows(2048) | {"logit_scale": 0.2}, PLAIN + AFTER, True)
    ),
    "nemotron": lambda: with_norm_biases(gateless("nemotron", LAYER_NORM)),
    "nomic-bert": lambda: bert("nomic-bert"),
    "olmoe": lambda: transformer(
        start("olmoe", 16, 2048, 50304, {}),
        (16, 16, 128),
        1024,
        (*PLAIN, "attn_q_norm", "attn_k_norm"),
        (64, 8),
    ),
    "phimoe": phimoe,
    "smollm3": lambda: dense("smollm3", tied=True),
    "step35": lambda: routed("step35", 45, 4096, (64, 8, 128), windows(512, 45), gate=64),
}
