"""The simulator's TMA leaves the same bytes as an H100's did.

Each probe moves one box between a tensor and a buffer that the kernel treats as plain words. The
recipe of its tensor map is then edited, so the results show the hardware's own swizzles and
clipping, whatever the compiler believes. To record them again, run this file on a GPU.
"""

import json
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt.runtime import devices
from support.op_checks import run_on

RECORD = Path(__file__).parent / "Inputs" / "h100-boxes.npz"
WORDS = 512

#: The tensor's shape, the box, its swizzle and its origin.
PROBES = {
    "plain": ((20, 40), (32, 16), 0, (-3, 28)),
    "swizzle32": ((70, 12), (64, 8), 32, (9, 8)),
    "swizzle64": ((20, 40), (32, 16), 64, (2, -4)),
    "swizzle128": ((20, 40), (16, 32), 128, (7, 12)),
    "ragged_rows": ((20, 37), (16, 32), 128, (0, 8)),
    "three_dimensions": ((3, 5, 24), (4, 8, 16), 64, (1, 2, 12)),
}
CASES = [(name, "load") for name in PROBES]
CASES += [(name, "store") for name, probe in PROBES.items() if min(probe[3]) >= 0]


@kernelopt.jit
def move(tensor, words, ORIGIN: tl.constexpr, STORES: tl.constexpr):
    for d in tl.static_range(tensor.ndim - 1):
        tl.require(tensor.stride(d) % 4 == 0, "rows are aligned")
    tl.require(tensor.shape[-1] % 4 == 0, "rows are whole")
    # Rows of 16 bytes have no swizzle.
    boxes = tl.make_tensor_descriptor(tensor, block_shape=(1, WORDS // 4, 4)[-tensor.ndim :])
    lanes = tl.arange(0, WORDS).reshape(boxes.block_shape)
    if STORES:
        boxes.store(ORIGIN, tl.load(words + lanes))
    else:
        tl.store(words + lanes, boxes.load(ORIGIN))


def probe(device, name, direction):
    shape, box, swizzle, origin = PROBES[name]
    load = devices.load

    def load_edited(number, code, text):
        program = json.loads(text)
        kernel = program["kernels"][0]
        kernel["tensor_maps"][0] |= {"box": box, "swizzle": swizzle}
        kernel["requirements"] = [x for x in kernel["requirements"] if "whole" not in x["message"]]
        return load(number, code, json.dumps(program))

    # The tensor is part of a larger one, so that a store that goes too far shows.
    outer = (*(n + 1 for n in shape[:-1]), 48)
    whole = np.arange(1, np.prod(outer) + 1, dtype=np.int32).reshape(outer)
    words = -np.arange(1, WORDS + 1, dtype=np.int32)
    kernel, part = kernelopt.jit(move.fn), tuple(map(slice, shape))

    def call(tensor, flat):
        kernel[(1,)](tensor[part], flat, origin, direction == "store")

    with mock.patch.object(devices, "load", load_edited):
        run_on(device, call, whole, words)
    return whole if direction == "store" else words


@pytest.mark.parametrize(("name", "direction"), CASES)
def test_a_box_moves_as_it_did_on_the_gpu(request, monkeypatch, name, direction):
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")
    # The probe deletes a launch check, to which an audit would rightly object.
    monkeypatch.delenv("KERNELOPT_AUDIT", raising=False)
    result = probe(request.config.option.device, name, direction)
    np.testing.assert_array_equal(result, np.load(RECORD)[f"{name}_{direction}"])


if __name__ == "__main__":
    path = sys.argv[1] if sys.argv[1:] else RECORD
    np.savez_compressed(path, **{"_".join(case): probe("cuda", *case) for case in CASES})
