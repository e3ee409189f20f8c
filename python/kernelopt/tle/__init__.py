"""FlagTree's Triton Language Extensions: `import kernelopt.tle as tle`."""

from kernelopt.tle import gpu
from kernelopt.tle.core import cumsum, load

__all__ = ["cumsum", "gpu", "load"]
