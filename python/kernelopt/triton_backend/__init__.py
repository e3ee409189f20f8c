"""kernelopt as the back end of the real Triton; see docs/triton.md.

Only `compiler`, `driver`, `launcher` and `takeover` import Triton.
"""

from __future__ import annotations

import importlib
import os

from kernelopt.runtime.arguments import Bounds
from kernelopt.runtime.races import Races


def install_triton_backend(
    *,
    fallback: bool | None = None,
    bounds: Bounds | None = None,
    races: Races | None = None,
    summary: str | os.PathLike[str] | None = None,
) -> None:
    """From now on, kernelopt compiles the Triton kernels of this process and of its children.

    With `fallback`, one that it cannot compile runs under Triton's own compiler, unchecked.
    `bounds="storage"` lets every pointer reach its tensor's whole storage. `races="error"` refuses
    a kernel whose blocks are not proved free of races. `summary` is a file for the summary as JSON.
    An option that is left out stays as an earlier call, a parent process
    or `python -m kernelopt` has set it.
    """
    from kernelopt.triton_backend import processes, releases

    releases.expect_supported(importlib.import_module("triton").__version__)
    processes.prepare(fallback=fallback, bounds=bounds, races=races, summary=summary)
    importlib.import_module("kernelopt.triton_backend.takeover").take_over()
