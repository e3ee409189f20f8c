"""flag-gems, which takes the place of PyTorch's own kernels."""

from __future__ import annotations

import ast
import functools
import operator
import os
from collections.abc import Callable
from typing import Any

import torch

from kernelopt.bench.libraries.catalog import Workload
from kernelopt.bench.libraries.workloads.calls import indices, run_backward, uniform

_ROWS, _COLUMNS = 2048, 4096

#: The arguments that the table below spells with a word. Any other word is a literal.
_INPUTS: dict[str, Callable[[], Any]] = {
    "x": lambda: uniform(_ROWS, _COLUMNS, dtype=torch.float32).detach(),
    "half": lambda: uniform(_ROWS, _COLUMNS, low=-1).detach(),
    "square": lambda: uniform(_COLUMNS, _COLUMNS, low=-1).detach(),
    "batch": lambda: uniform(16, 512, 512, low=-1).detach(),
    "row": lambda: uniform(_COLUMNS, dtype=torch.float32).detach(),
    "column": lambda: uniform(_ROWS, dtype=torch.float32).detach(),
    "long": lambda: torch.randn(1 << 20),
    "int": lambda: 1 + indices(15, _ROWS, _COLUMNS, dtype=torch.int32),
    "ids": lambda: indices(50_000, 1 << 17),
    "mask": lambda: torch.rand(_ROWS, _COLUMNS) < 0.5,
    "rows": lambda: torch.randperm(_ROWS),
    "places": lambda: torch.rand(_ROWS, _COLUMNS).argsort(1),
    "pair": lambda: [torch.randn(_ROWS, _COLUMNS) for _ in range(2)],
    "line": lambda: torch.randn(32, 64, 1024),
    "image": lambda: torch.randn(16, 64, 56, 56),
    "volume": lambda: torch.randn(4, 16, 16, 32, 32),
    "filter": lambda: torch.randn(64, 64, 3, 3),
    # These have gradients, so their ops also run backward.
    "X": lambda: uniform(_ROWS, _COLUMNS, low=-1),
    "Row": lambda: uniform(_COLUMNS),
    "Image": lambda: uniform(16, 64, 56, 56, dtype=torch.float32),
    "Channel": lambda: uniform(64, dtype=torch.float32),
    "Heads": lambda: uniform(4, 16, 1024, 64, low=-1),
}

#: Arguments, and the functions of `torch`, `torch.nn.functional` or a tensor that take them.
_CALLS = {
    "X": "gelu silu relu sigmoid tanh elu glu dropout",
    "X 1": "softmax log_softmax",
    "X 0": "softmax log_softmax",
    "X (4096,) Row": "rms_norm",
    "X (4096,) Row Row": "layer_norm",
    "Image 8 Channel Channel": "group_norm",
    "Image None None Channel Channel True": "batch_norm",
    "Image 3 2": "max_pool2d avg_pool2d",
    "X rows": "cross_entropy nll_loss",
    "rows X": "embedding",
    "Heads Heads Heads": "scaled_dot_product_attention",
    "half square": "mm",
    "half half square": "addmm",
    "batch batch": "bmm",
    "batch batch batch": "baddbmm",
    "x row": "mv add mul",
    "column x row": "addmv",
    "x column row": "addr",
    "long long": "dot vdot",
    "image filter": "conv2d",
    "x": """abs acos angle atan ceil celu cos cosh erf exp exp2 expm1 i0 isfinite isinf isnan
        isneginf log log10 logsigmoid logit nan_to_num neg reciprocal relu6 round rsqrt selu
        signbit sin softplus softshrink sqrt square tan hardsigmoid arcsinh absolute logical_not
        special.i0e special.i1 floor_ log1p_ sinh_ sgn_ digamma_ asinh_ arctanh_ sum mean prod max
        min argmax std var linalg.vector_norm count_nonzero tril triu trace diag zeros_like
        ones_like rand_like randn_like uniform_ normal_ exponential_ bernoulli_ zero_""",
    "x x": """add sub mul div pow atan2 remainder floor_divide maximum minimum fmin hypot copysign
        logaddexp eq ne lt le gt ge isclose logical_and logical_or logical_xor mse_loss
        soft_margin_loss polar""",
    "x 0.5": """add sub mul div pow remainder floor_divide eq ne lt le gt ge clamp_min fill_
        full_like quantile""",
    "x 1": "sum mean prod max min amax argmax argmin std var var_mean cumsum cummax cummin sort",
    "x 0": "sum mean argmax cumsum",
    "x 8": "topk multinomial",
    "x 0.2 0.8": "clamp threshold",
    "x x x": "addcmul addcdiv lerp clamp margin_ranking_loss",
    "x x 0.3": "lerp",
    "int": "bitwise_not",
    "int int": """bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift
        floor_divide remainder""",
    "int 3": "bitwise_and bitwise_or",
    "mask": "all any nonzero",
    "mask 1": "all any",
    "mask x x": "where",
    "x mask": "masked_select",
    "x mask 0.0": "masked_fill",
    "x mask x": "masked_scatter",
    "x 1 places": "gather",
    "x 1 places x": "scatter scatter_add_",
    "x 0 rows": "index_select",
    "x 0 rows x": "index_add",
    "x rows": "__getitem__",
    "x rows x": "__setitem__",
    "x row 0 5": "select_scatter",
    "x (1,)": "flip",
    "x 3 1": "roll",
    "x (2,1)": "tile repeat",
    "x 2 0": "repeat_interleave",
    "x (3,5)": "pad",
    "pair": "cat stack hstack vstack",
    "column": "diag diag_embed",
    "long 0": "cumsum sort",
    "ids": "unique unique_consecutive",
    "ids ids": "isin",
    "rows": "one_hot",
    "line (2,2) 'reflect'": "pad",
    "line (2,2) 'replicate'": "pad",
    "image (2,2,2,2) 'reflect'": "pad",
    "line None 2.0": "interpolate",
    "line None 2.0 'linear'": "interpolate",
    "image None 2.0": "interpolate",
    "image None 2.0 'bicubic'": "interpolate",
    "volume None 2.0": "interpolate",
    "image 2": "pixel_unshuffle",
    "1048576": "arange randperm",
    "2048": "eye",
    "0 1 1048576": "linspace logspace",
}


def _call(name: str, words: str) -> None:
    # Workers would race to make its database of tuned configs.
    os.environ.setdefault("FLAGGEMS_DB_URL", "sqlite://")
    import flag_gems

    arguments = [_INPUTS[x]() if x in _INPUTS else ast.literal_eval(x) for x in words.split()]
    owners = [] if name.endswith("_") else [torch.nn.functional, torch]
    owner = next((each for each in owners if hasattr(each, name.split(".")[0])), torch.Tensor)
    # The recorder copies arguments, and must not do so with a kernel that it records.
    with flag_gems.use_gems(exclude=["copy_"]):
        run_backward(operator.attrgetter(name)(owner)(*arguments))


WORKLOADS: dict[str, Workload] = {
    f"{name}({', '.join(words.split())})": functools.partial(_call, name, words)
    for words, names in _CALLS.items()
    for name in names.split()
}
