"""Python runs this at the start of each child process. It then runs the one that it hides."""

import os
import sys
from importlib.machinery import PathFinder

import kernelopt_triton_hook  # type: ignore[import-not-found]


def _run_hidden() -> None:
    # Another installation of kernelopt may have put its own copy of this folder on the path.
    others = [
        folder
        for folder in sys.path
        if not os.path.exists(os.path.join(folder, "kernelopt_triton_hook.py"))
    ]
    spec = PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        module = sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(module)


if os.environ.get("KERNELOPT_TRITON"):
    kernelopt_triton_hook.watch_imports()
_run_hidden()
