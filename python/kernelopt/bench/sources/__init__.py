"""The kernels that are timed beside the shipped ops, and how to load one under either compiler.

The examples here are links to docs/examples, so that a wheel holds copies of them.
"""

from __future__ import annotations

import functools
import importlib.util
import sys
import tempfile
from pathlib import Path
from types import ModuleType

FOLDER = Path(__file__).parent


@functools.cache
def _get_scratch() -> tempfile.TemporaryDirectory[str]:
    """Both compilers read a kernel's source from its file, which must therefore stay."""
    return tempfile.TemporaryDirectory()


def load_anew(name: str, compiler: str) -> ModuleType:
    """A copy of one of the modules here, with its imports changed to `compiler`."""
    source = (FOLDER / f"{name}.py").read_text().replace("kernelopt", compiler)
    path = Path(_get_scratch().name, f"{name}_for_{compiler}.py")
    path.write_text(
        source.replace(
            "from triton import TensorDescriptor,",
            "from triton.tools.tensor_descriptor import TensorDescriptor\nfrom triton import",
        )
    )
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


load = functools.cache(load_anew)
