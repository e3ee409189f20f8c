"""FlagTree's Triton Language Extensions: `import kernelopt.tle as tle`."""

from kernelopt.tle import gpu
from kernelopt.tle.core import cumsum, load
from kernelopt.tle.meshes import MeshConfig, device_mesh, distributed_barrier, remote, shard_id
from kernelopt.tle.subtiles import extract_tile, insert_tile

__all__ = [
    "MeshConfig",
    "cumsum",
    "device_mesh",
    "distributed_barrier",
    "extract_tile",
    "gpu",
    "insert_tile",
    "load",
    "remote",
    "shard_id",
]
