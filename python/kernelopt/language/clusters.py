"""Clusters: blocks that run together, and can reach each other's shared memory."""

from __future__ import annotations

from kernelopt.frontend import dtypes
from kernelopt.frontend.buffers import Buffer
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert_to_index
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import kernel
from kernelopt.frontend.values import Value, tensor
from kernelopt.language.buffers import expect_shared
from kernelopt.language.program import program_id


def cluster_size() -> int:
    """The blocks in each cluster, as the launch option of that name gave them."""
    return get_builder().cluster_size


def cluster_id() -> tensor:
    """The position of this block's cluster along axis 0 of the grid."""
    return program_id(0) >> (cluster_size().bit_length() - 1)


def cluster_rank() -> tensor:
    """This block's position in its cluster."""
    return program_id(0) & (cluster_size() - 1)


def peer(buffer: Buffer, rank: Value) -> Buffer:
    """A shared buffer as the cluster's block of that rank has it."""
    index = convert_to_index(rank, "a peer's rank")
    if index.dims or index.mlir != dtypes.int32.mlir:
        raise SourceError(f"a peer's rank must be an int32 scalar, not {index}")
    return expect_shared(buffer).in_peer(index)


def cluster_barrier() -> None:
    """Waits for the whole cluster. Shared buffers get theirs from the compiler."""
    get_builder().perform(kernel.barrier(cluster=True))
