"""The examples of docs/examples that index through tables."""

import functools
import itertools

import numpy as np
import pytest

import kernelopt
from kernelopt import ops
from support.manual import load_example
from support.op_checks import run_on

paged_decode = load_example("paged_decode").paged_decode
varlen_attention = load_example("varlen_attention").varlen_attention
sparse_attention = load_example("sparse_attention").sparse_attention
moe_matmul = load_example("moe_matmul").moe_matmul

WIDTH, PAGE = 32, 16


@pytest.fixture
def run(tools, monkeypatch):
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")
    return functools.partial(run_on, tools.device)


def draw(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float16)


def assert_attends(result, q, k, v, visible=1):
    """`result` and `q` are [queries, width], and `k` and `v` are [keys, width]."""
    weights = np.exp(q.astype(float) @ k.T.astype(float) / np.sqrt(WIDTH)) * visible
    expected = weights / weights.sum(1, keepdims=True) @ v if len(k) else 0
    np.testing.assert_allclose(result, expected, atol=3e-3)


def assert_is_proved_and_wide(kernel, *buffers):
    accesses = kernel.report["accesses"]
    assert {each["bounds"] for each in accesses} <= {"proved", "compiler"}
    assert {each["vector_bytes"] for each in accesses if each["buffer"] in buffers} == {16}


def make_paged(lengths, pages=24):
    (keys, values), q = draw(2, pages, PAGE, 2, WIDTH), draw(len(lengths), 6, WIDTH)
    table = np.random.default_rng(0).integers(pages, size=(len(q), max(lengths) // PAGE + 1))
    return q, keys, values, table.astype(np.int32), np.int32(lengths), np.ones_like(q)


def test_paged_decode_matches_numpy(run):
    q, keys, values, table, lengths, out = arguments = make_paged([150, 0, 1, 64])
    table[2, 1:] = -1
    assert_is_proved_and_wide(run(paged_decode, *arguments), "keys", "values")
    for s, head in itertools.product(range(len(q)), range(2)):
        k, v = (x[table[s], :, head].reshape(-1, WIDTH)[: lengths[s]] for x in (keys, values))
        group = slice(3 * head, 3 * head + 3)
        assert_attends(out[s, group], q[s, group], k, v)


@pytest.mark.parametrize(
    ("argument", "place", "value", "message"),
    [
        (3, (0, 9), 24, "names pages of the cache"),
        (3, (0, 0), -1, "names pages of the cache"),
        (4, 1, 161, "fits its row"),
    ],
)
def test_paged_decode_faults_on_bad_tables(run, argument, place, value, message):
    arguments = make_paged([150, 0, 1, 64])
    arguments[argument][place] = value
    with pytest.raises(kernelopt.KernelFault, match=message):
        run(paged_decode, *arguments)


def test_varlen_attention_matches_numpy_and_checks_its_offsets(run):
    (q, k, v, out), offsets = draw(4, 140, 2, WIDTH), np.int32([0, 100, 100, 101, 140])
    call = functools.partial(varlen_attention, tile=(64, 32), num_warps=4)
    assert_is_proved_and_wide(run(call, q, k, v, offsets, 100, out), "k", "v")
    for (begin, end), head in itertools.product(itertools.pairwise(offsets), range(2)):
        assert_attends(*(x[begin:end, head] for x in (out, q, k, v)), np.tri(end - begin))

    with pytest.raises(kernelopt.KernelFault, match="the grid has each query"):
        run(call, q, k, v, offsets, 64, out)
    with pytest.raises(kernelopt.KernelFault, match="ascend within the batch"):
        run(call, q, k, v, offsets + 1, 100, out)


def test_sparse_attention_sees_the_most_relevant_keys(run):
    (q, out), (k, v) = draw(2, 3, 5, WIDTH), draw(2, 300, WIDTH)
    relevance = np.random.default_rng(0).standard_normal((3, 300), np.float32)
    starts, ends = np.int32([0, 7, 50]), np.int32([300, 7, 70])
    kernel = run(sparse_attention, q, k, v, relevance, starts, ends, 100, out)
    assert_is_proved_and_wide(kernel, "k", "v")
    for token, (start, end) in enumerate(zip(starts, ends, strict=True)):
        chosen = start + np.argsort(-relevance[token, start:end])[:100]
        assert_attends(out[token], q[token], k[chosen], v[chosen])

    with pytest.raises(kernelopt.KernelFault, match="the chosen keys exist"):
        run(sparse_attention, q, k[:200], v[:200], relevance, starts, ends, 100, out)


def test_the_moe_matmul_is_exact_and_checks_its_mapping(run):
    x, weights, out = draw(20, 80).round(), draw(3, 48, 80).round(), draw(20, 2, 48)
    chosen = np.random.default_rng(0).integers(3, size=(20, 2))
    mapping = run(ops.get_fused_mapping, chosen, 3, 96, 16)
    tables = mapping.pos_to_token_topk, mapping.pos_to_expert
    call = functools.partial(moe_matmul, tile=(16, 32, 32), num_warps=2)
    assert_is_proved_and_wide(run(call, x, weights, *tables, out), "x", "weights")
    assert (out == np.einsum("tsnk,tk->tsn", weights[chosen], x, dtype=float)).all()

    with pytest.raises(kernelopt.KernelFault, match="the expert exists"):
        run(call, x, weights[:2], *tables, out)
    with pytest.raises(kernelopt.KernelFault, match="the tokens exist"):
        run(call, x[:19], weights, *tables, out[:19])
