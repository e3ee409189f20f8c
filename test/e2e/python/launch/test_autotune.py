"""Choosing constants. Timing itself needs a GPU, so here a table of times stands in for it."""

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt import Config
from support.launch_kernels import accumulate, blocks


def run(kernel, n=100, dtype=np.float32, **kwargs):
    total = np.ones(n, dtype)
    compiled = kernel[blocks](total, np.ones(n, dtype), n, **kwargs)
    return compiled, total


def configs(*sizes):
    return [Config({"BLOCK": size}, num_warps=1) for size in sizes]


def test_the_fastest_is_kept_for_each_key_and_type(monkeypatch):
    timed = []

    def measure(total, x, n, *, grid, BLOCK, **options):
        timed.append(BLOCK)
        return abs(BLOCK - n)

    monkeypatch.setattr(accumulate, "measure", measure)
    tuned = kernelopt.autotune(configs(32, 64, 128), key=["n"])(accumulate)
    for n, dtype, best, trials in [
        (70, "f4", 64, 3),
        (20, "f4", 32, 6),
        (70, "f4", 64, 6),
        (70, "i4", 64, 9),
    ]:
        compiled, total = run(tuned, n, dtype)
        assert (tuned.best_config.kwargs["BLOCK"], len(timed)) == (best, trials)
        assert compiled.description["threads"] == 32
        assert (total == 2).all()


def test_a_choice_lasts_on_disk_until_the_key_or_the_configs_change(monkeypatch, tmp_path):
    timed = []
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(
        accumulate, "measure", lambda *_, BLOCK, **__: timed.append(BLOCK) or abs(BLOCK - 64)
    )
    for sizes, n, options, trials in [
        ((32, 64), 100, {}, 2),
        ((32, 64), 100, {}, 0),
        ((32, 64), 100, {"cache_results": False}, 2),
        ((32, 64), 99, {}, 2),
        ((64, 128), 100, {}, 2),
    ]:
        timed.clear()
        tuned = kernelopt.autotune(configs(*sizes), key=["n"], **options)(accumulate)
        assert (run(tuned, n)[1] == 2).all()
        assert (tuned.best_config.kwargs["BLOCK"], len(timed)) == (64, trials)


def test_a_choice_on_disk_is_not_taken_for_other_constexprs(monkeypatch, tmp_path):
    @kernelopt.jit
    def note(out, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
        tl.static_assert(WIDTH * BLOCK <= 256)
        tl.store(out, BLOCK)

    measure, out = note.measure, np.zeros(1, np.int32)
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(note, "measure", lambda *a, **k: measure(*a, **k) or 1 / k["BLOCK"])
    for width in (4, 8):
        kernelopt.autotune(configs(32, 64), key=[])(note)[1](out, width)
        assert out[0] == 256 // width


def test_a_refused_config_is_passed_over():
    tuned = kernelopt.autotune(configs(-1, 64), key=[])(accumulate)
    assert (run(tuned)[1] == 2).all()
    assert tuned.best_config.kwargs == {"BLOCK": 64}
    with pytest.raises(kernelopt.CompileError):
        run(kernelopt.autotune(configs(-1, -2), key=[])(accumulate))


def test_pruning_hooks_and_reset():
    seen = []
    choices = [
        Config({"BLOCK": size}, pre_hook=lambda named: seen.append(named["BLOCK"]))
        for size in (32, 64, 128)
    ]
    pruning = {"early_config_prune": lambda each, named, **_: each[1:]}
    tuned = kernelopt.autotune(choices, ["n"], prune_configs_by=pruning, reset_to_zero=["total"])(
        accumulate
    )
    assert (run(tuned)[1] == 1).all()
    assert set(seen) == {64}
    with pytest.raises(ValueError, match="given BLOCK, which its configs choose"):
        run(tuned, BLOCK=32)


def test_heuristics_stack_under_autotune():
    rule = kernelopt.heuristics({"BLOCK": lambda named: 32 * named["num_warps"]})
    tuned = kernelopt.autotune([Config({}, num_warps=8), Config({})], key=["n"])(rule(accumulate))
    compiled, total = run(tuned)
    assert "tensor<256xf32>" in compiled.source
    assert (total == 2).all()


def test_every_option_of_a_config_reaches_the_compiler():
    config = Config({"BLOCK": 128}, num_warps=2, num_stages=5, maxnreg=32)
    source = run(kernelopt.autotune([config], key=[])(accumulate))[0].source
    for option in ("num_warps = 2", "kernel.stages = 5", "max_registers = 32"):
        assert option in source
