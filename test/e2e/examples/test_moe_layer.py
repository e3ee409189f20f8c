"""The example of a whole mixture-of-experts layer."""

import numpy as np
import pytest

from support.manual import load_example
from support.op_checks import run_on, to_numpy, to_torch

example = load_example("moe_layer")

TOKENS, HIDDEN, WIDTH, EXPERTS, TOP = 40, 64, 32, 4, 2


def draw(*shape, seed=0):
    """Eighths, so that the logits are exact and both sides choose the same experts."""
    return (np.random.default_rng([seed, *shape]).integers(-4, 5, shape) / 8).astype("bfloat16")


WEIGHTS = draw(HIDDEN, EXPERTS), draw(EXPERTS, HIDDEN, 2 * WIDTH), draw(EXPERTS, WIDTH, HIDDEN)


def assert_is_the_layer(result, x):
    x, router, up, down = (each.astype(float) for each in (x, *WEIGHTS))
    logits = x @ router
    chosen = np.argsort(-logits, 1, kind="stable")[:, :TOP]
    weights = np.exp(np.take_along_axis(logits, chosen, 1))
    gate, value = np.split(np.einsum("th,tkhw->tkw", x, up[chosen]), 2, -1)
    outputs = np.einsum("tkw,tkwh->tkh", gate / (1 + np.exp(-gate)) * value, down[chosen])
    expected = np.einsum("tk,tkh->th", weights / weights.sum(1, keepdims=True), outputs)
    np.testing.assert_allclose(result.astype(float), expected, 2**-6, 2**-6)


def test_it_matches_numpy(tools):
    x = draw(TOKENS, HIDDEN)
    assert_is_the_layer(run_on(tools.device, example.moe_layer, x, *WEIGHTS, TOP), x)


def test_one_graph_routes_each_input_anew(tools):
    if tools.device != "cuda":
        pytest.skip("needs --device=cuda")
    x, *weights = to_torch((draw(TOKENS, HIDDEN), *WEIGHTS), "cuda")
    graph, result = example.capture(x, *weights, TOP)
    for seed in (1, 2):
        x.copy_(to_torch(draw(TOKENS, HIDDEN, seed=seed)))
        graph.replay()
        assert_is_the_layer(to_numpy(result), draw(TOKENS, HIDDEN, seed=seed))
