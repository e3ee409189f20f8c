"""Meshes of the blocks of one GPU: a cluster, or a whole grid."""

from __future__ import annotations

import copy
import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from kernelopt.frontend import dtypes, tiles
from kernelopt.frontend.buffers import Buffer, allocate_shared, is_shared
from kernelopt.frontend.builder import get_builder
from kernelopt.frontend.casts import convert, convert_to_index
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.values import Shape, Value, as_tuple, expect_int, tensor
from kernelopt.language import clusters, program
from kernelopt.language.accesses import store

#: A level's one extent, or its axes by name.
Level: TypeAlias = int | Sequence[tuple[str, int]]


@dataclasses.dataclass(frozen=True)
class MeshConfig:
    """The levels of a `device_mesh`, from the outermost."""

    node: Level | None = None
    device: Level | None = None
    chiplet: Level | None = None
    block_cluster: Level | None = None
    block: Level | None = None

    def to_dict(self) -> dict[str, Level]:
        return {name: level for name, level in vars(self).items() if level is not None}


@dataclasses.dataclass(init=False, unsafe_hash=True)
class device_mesh:
    """Blocks, arranged along named axes. A subscript gives some of them."""

    shape: Shape
    dim_names: tuple[str, ...]
    #: The rank of each block in the whole mesh, in row-major order.
    physical_ids: tuple[int, ...]
    #: Those of the whole mesh, and the level that each of its axes belongs to.
    launch_shape: Shape
    launch_dim_names: tuple[str, ...]
    launch_levels: tuple[str, ...]

    def __init__(self, topology: Mapping[str, Level] | MeshConfig) -> None:
        levels = topology.to_dict() if isinstance(topology, MeshConfig) else dict(topology)
        axes = [
            (level, name, extent)
            for level, given in levels.items()
            for name, extent in ([(level, given)] if isinstance(given, int) else given)
        ]
        if not axes or any(not isinstance(extent, int) or extent < 1 for *_, extent in axes):
            raise ValueError(f"a mesh needs axes whose extents are positive, not {levels}")
        self.launch_levels, self.dim_names, self.shape = zip(*axes, strict=True)
        if len(set(self.dim_names)) < len(axes):
            raise ValueError(f"each axis needs a name of its own, not {self.dim_names}")
        self.launch_shape, self.launch_dim_names = self.shape, self.dim_names
        self.physical_ids = tuple(range(math.prod(self.shape)))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return len(self.physical_ids)

    def _derive(self, shape: Shape, names: Sequence[str], ids: Sequence[int]) -> device_mesh:
        other = copy.copy(self)
        other.shape, other.dim_names, other.physical_ids = shape, tuple(names), tuple(ids)
        return other

    def reshape(self, *shape: Any) -> device_mesh:
        dims = as_tuple(shape[0]) if len(shape) == 1 else shape
        if math.prod(dims) != self.size or min(dims, default=0) < 1:
            raise ValueError(f"cannot reshape a mesh of {self.size} blocks to {dims}")
        names = ["flat"] if len(dims) == 1 else [f"dim{axis}" for axis in range(len(dims))]
        keeps_names = len(dims) == self.ndim
        return self._derive(dims, self.dim_names if keeps_names else names, self.physical_ids)

    def flatten(self) -> device_mesh:
        return self.reshape(self.size)

    def __getitem__(self, key: Any) -> device_mesh:
        entries = list(as_tuple(key))
        gap = entries.index(...) if ... in entries else len(entries)
        entries[gap : gap + 1] = [slice(None)] * (self.ndim - len(entries) + (... in entries))
        if len(entries) != self.ndim:
            raise IndexError(f"the mesh has {self.ndim} axes")
        chosen = [range(extent)[entry] for extent, entry in zip(self.shape, entries, strict=True)]
        kept = {n: len(x) for n, x in zip(self.dim_names, chosen, strict=True) if type(x) is range}
        places = itertools.product(*(x if type(x) is range else (x,) for x in chosen))
        ids = [self.physical_ids[_linearize(place, self.shape)] for place in places]
        if not ids:
            raise IndexError("the subscript leaves no block")
        return self._derive(tuple(kept.values()), list(kept), ids)


def _linearize(place: Sequence[Any], shape: Shape) -> Any:
    return sum(x * math.prod(shape[axis + 1 :]) for axis, x in enumerate(place))


def _is_cluster(mesh: device_mesh, axis: int) -> bool:
    return "cluster" in mesh.launch_levels[axis] or "cluster" in mesh.launch_dim_names[axis]


def _adopt(mesh: object) -> device_mesh:
    """Has the kernel launched in the clusters that `mesh` describes, if it does."""
    if not isinstance(mesh, device_mesh):
        raise SourceError(f"expected a tle.device_mesh, but got {mesh!r}")
    wide = [axis for axis, extent in enumerate(mesh.launch_shape) if extent > 1]
    blocks = math.prod(mesh.launch_shape)
    if not any(_is_cluster(mesh, axis) for axis in wide):
        if all(mesh.launch_levels[axis].startswith("block") for axis in wide):
            return mesh
    elif all(_is_cluster(mesh, axis) for axis in wide) and blocks in (2, 4, 8):
        builder = get_builder()
        if builder.cluster_size not in (1, blocks):
            raise SourceError(
                f"this mesh has {blocks} blocks, but the kernel's clusters have "
                f"{builder.cluster_size}"
            )
        builder.cluster_size = builder.grid_factor = blocks
        return mesh
    raise SourceError(
        f"cannot launch the mesh {mesh.launch_dim_names} of shape {mesh.launch_shape}",
        "give only 'block_cluster' axes, of 2, 4 or 8 blocks in all, or only 'block' axes",
        tag="unsupported",
    )


def shard_id(mesh: device_mesh, axis: str | int) -> tensor:
    """This block's position along an axis of the whole mesh."""
    names, shape = _adopt(mesh).launch_dim_names, mesh.launch_shape
    if isinstance(axis, str) and axis not in names:
        raise SourceError(f"the mesh has the axes {names}, but not {axis!r}")
    number = names.index(axis) if isinstance(axis, str) else tiles.expect_axis(axis, len(names))
    return program.program_id(0) // math.prod(shape[number + 1 :]) % shape[number]


def distributed_barrier(mesh: device_mesh | None = None) -> None:
    """Waits for the whole cluster, or for the grid if the mesh has only `block` axes."""
    axes = () if mesh is None else range(len(_adopt(mesh).launch_shape))
    if mesh is None or any(_is_cluster(mesh, axis) for axis in axes):
        clusters.cluster_barrier()
    else:
        program.grid_barrier()


def _guard_rank(rank: tensor) -> tensor:
    """A rank inside the cluster, and a fault if `rank` is not one.

    An assert would end the block, which is refused before a loop that holds a cluster barrier.
    The guard of a store reports the fault and lets the block go on.
    """
    blocks = clusters.cluster_size()
    index = convert_to_index(rank, "a peer's rank")
    if index.dims:
        raise SourceError(f"a peer's rank must be a scalar, not {index}")
    ranks = allocate_shared((blocks,), dtypes.int8, "the cluster's ranks")
    store(ranks.point([index]), 0, (index < 0) | (index >= blocks), guarded=True)
    return convert(index & (blocks - 1), dtypes.int32)


def _find_rank(shard: Any, scope: device_mesh | None) -> Value:
    if isinstance(shard, tensor):
        return _guard_rank(shard) if shard.constant is None else shard
    if not isinstance(shard, tuple):
        return expect_int(shard, "a peer's rank")
    if scope is None or len(shard) != scope.ndim:
        raise SourceError(f"the coordinates {shard} need a scope with as many axes")
    place = [expect_int(x, "a shard's coordinate") for x in shard]
    if any(x not in range(extent) for x, extent in zip(place, scope.shape, strict=True)):
        raise SourceError(f"a mesh of shape {scope.shape} has no block at {shard}")
    return scope.physical_ids[int(_linearize(place, scope.shape))]


def remote(tensor: Any, shard_id: object, scope: device_mesh | None = None) -> Any:
    """A shared buffer, or pointers into one, as another block of the cluster has it."""
    rank = _find_rank(shard_id, None if scope is None else _adopt(scope))
    if isinstance(tensor, Buffer):
        return clusters.peer(tensor, rank)
    origin = getattr(tensor, "origin", None)
    if origin is None or not is_shared(tensor):
        raise SourceError(
            f"tle.remote cannot tell which shared buffer {tensor!r} is in",
            "pass the buffer, and make the pointers from the result",
            tag="unsupported",
        )
    return tiles.broadcast_to(clusters.peer(origin.buffer, rank).point_like(origin), tensor.dims)
