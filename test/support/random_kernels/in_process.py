"""Launches through the Python package, so that a worker makes one CUDA context for all its kernels.

A context takes a second or more, and `kernel-run` makes a new one each time. The price is that a
crash ends the worker, and that reuse of shared memory cannot be forced.
"""

import importlib
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from support.harness import Outcome, Source, Status, Tools


class InProcessTools(Tools):
    def launch(
        self,
        source: Source,
        *arguments: Any,
        grid: int | Sequence[int] = 1,
        flags: Sequence[str] = (),
        device: str | None = None,
    ) -> Outcome:
        # Only now, in the worker: a CUDA context does not survive a fork.
        kernelopt = importlib.import_module("kernelopt")
        on_gpu = (device or self.device) == "cuda"
        arrays = importlib.import_module("cupy") if on_gpu else np
        statuses = {
            kernelopt.CompileError: Status.REFUSED_BY_COMPILER,
            kernelopt.LaunchError: Status.REFUSED_BY_LAUNCHER,
            kernelopt.KernelFault: Status.FAULT,
        }
        if self.audit:
            os.environ["KERNELOPT_AUDIT"] = "1"
        unproved = "guard" if "--unproved=guard" in flags else "error"
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", kernelopt.CompileWarning)
                kernel = kernelopt.MLIRKernel(source, unproved=unproved)
                passed = [arrays.array(x) if isinstance(x, np.ndarray) else x for x in arguments]
                kernel[tuple(np.atleast_1d(grid).tolist())](*passed)
            kernelopt.synchronize()
        except tuple(statuses) as error:
            return Outcome([], statuses[type(error)], "", str(error))
        results = [x.get() if on_gpu and isinstance(x, arrays.ndarray) else x for x in passed]
        return Outcome([], Status.DONE, "", "", results)
