"""vLLM's Triton attention over a paged cache, and its fused mixture of experts."""

from __future__ import annotations

import functools
from typing import Any

import torch

from kernelopt.bench.libraries.catalog import Workload
from kernelopt.bench.libraries.workloads.calls import forward, normal

_OPS = "vllm.v1.attention.ops"
_HEADS, _SHARED_HEADS, _WIDTH, _PAGE, _CONTEXT = 32, 8, 128, 16, 2048


def _make_cache(sequences: int, heads: int = _SHARED_HEADS) -> tuple[Any, Any, Any]:
    """Keys, values, and each sequence's pages."""
    pages = sequences * _CONTEXT // _PAGE
    keys, values = (normal(pages, _PAGE, heads, _WIDTH) for _ in range(2))
    return keys, values, torch.randperm(pages, dtype=torch.int32).view(sequences, -1)


def _make_lengths(sequences: int) -> Any:
    return torch.randint(_CONTEXT // 2, _CONTEXT, (sequences,), dtype=torch.int32)


def _unified(sequences: int, new: int) -> None:
    keys, values, table = _make_cache(sequences)
    queries = normal(sequences * new, _HEADS, _WIDTH)
    starts = new * torch.arange(sequences + 1, dtype=torch.int32)
    forward(
        f"{_OPS}.triton_unified_attention:unified_attention",
        *(queries, keys, values, torch.empty_like(queries), starts, new),
        *(_make_lengths(sequences), _CONTEXT, _WIDTH**-0.5, True, (-1, -1), table, 0),
        *(None, None, None),
        seq_threshold_3D=sequences,
        num_par_softmax_segments=16,
        softmax_segm_output=torch.empty(sequences, _HEADS, 16, _WIDTH),
        softmax_segm_max=torch.empty(sequences, _HEADS, 16),
        softmax_segm_expsum=torch.empty(sequences, _HEADS, 16),
    )


def _decode(shared_heads: int) -> None:
    keys, values, table = _make_cache(8, shared_heads)
    queries = normal(8, _HEADS, _WIDTH)
    forward(
        f"{_OPS}.triton_decode_attention:decode_attention_fwd",
        *(queries, keys, values, torch.empty_like(queries), torch.empty(8, _HEADS), table),
        *(_make_lengths(8), torch.empty(8, _HEADS, 8, _WIDTH + 1), 8, _WIDTH**-0.5, _PAGE),
    )


def _prefill() -> None:
    lengths = _make_lengths(4)
    queries, keys, values = (
        normal(int(lengths.sum()), heads, _WIDTH) for heads in (_HEADS, *2 * [_SHARED_HEADS])
    )
    starts = lengths.cumsum(0).int() - lengths
    name = f"{_OPS}.triton_prefill_attention:context_attention_fwd"
    forward(name, queries, keys, values, torch.empty_like(queries), starts, lengths, _CONTEXT)


def _merge() -> None:
    parts = [x for _ in range(2) for x in (normal(2048, _HEADS, _WIDTH), torch.randn(_HEADS, 2048))]
    name = f"{_OPS}.triton_merge_attn_states:merge_attn_states"
    forward(name, torch.empty_like(parts[0]), *parts)


def _fill_cache() -> None:
    keys, values, _ = _make_cache(8)
    new = (normal(4096, _SHARED_HEADS, _WIDTH) for _ in range(2))
    slots, one = torch.randperm(8 * _CONTEXT)[:4096], torch.ones(())
    name = f"{_OPS}.triton_reshape_and_cache_flash:triton_reshape_and_cache_flash"
    forward(name, *new, keys, values, slots, "auto", one, one)


def _experts(tokens: int, block: int) -> None:
    import triton.language as tl

    weights, chosen = torch.randn(tokens, 16).softmax(-1).topk(2)
    # Each expert's slots, padded to whole blocks with a slot that does not exist.
    groups = [(chosen.flatten() == each).nonzero()[:, 0] for each in range(16)]
    groups = [torch.nn.functional.pad(x, (0, -len(x) % block), value=2 * tokens) for x in groups]
    slots = torch.cat(groups).int()
    owners = torch.cat([torch.full((len(x) // block,), n) for n, x in enumerate(groups)]).int()
    config = {"BLOCK_SIZE_M": block, "BLOCK_SIZE_N": 128, "BLOCK_SIZE_K": 64, "GROUP_SIZE_M": 8}
    forward(
        "vllm.model_executor.layers.fused_moe.fused_moe:invoke_fused_moe_triton_kernel",
        *(normal(tokens, 2048), normal(16, 1536, 2048, scale=0.02), normal(tokens, 2, 1536)),
        *(None, None, weights, slots, owners, torch.tensor([len(slots)], dtype=torch.int32)),
        *(True, 2, config | {"SPLIT_K": 1}, tl.bfloat16, False, False, False, False, False),
    )


WORKLOADS: dict[str, Workload] = {
    "unified_prefill": functools.partial(_unified, 4, 512),
    "unified_decode": functools.partial(_unified, 16, 1),
    "decode": functools.partial(_decode, _HEADS),
    "grouped_decode": functools.partial(_decode, _SHARED_HEADS),
    "prefill": _prefill,
    "merge": _merge,
    "fill_cache": _fill_cache,
    "experts_prefill": functools.partial(_experts, 4096, 64),
    "experts_decode": functools.partial(_experts, 64, 16),
}
