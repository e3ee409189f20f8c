"""Kernels are collected, pickled and forked as functions are."""

import gc
import os
import pickle
import signal
import threading
import weakref

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt import _native
from support.launch_kernels import put


def test_a_kernel_is_collected_with_all_that_it_holds():
    def launch():
        weights = np.zeros(5)

        @kernelopt.jit
        def helper():
            return weights.size

        @kernelopt.jit
        def count(out, HELPER: tl.constexpr, DEPTH: tl.constexpr = 1):
            if DEPTH:
                count(out, HELPER, 0)
            tl.store(out, HELPER())

        return [weakref.ref(each) for each in (count[1](np.zeros(1), helper), count, weights)]

    watched = launch()
    gc.collect()
    assert [each() for each in watched] == [None] * 3


@kernelopt.autotune([kernelopt.Config({})], key=[])
@kernelopt.heuristics({"VALUE": lambda named: 7})
@kernelopt.jit
def tuned(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)


def plain(out, value):
    tl.store(out, value)


def test_kernels_are_pickled():
    out = np.zeros(1, np.int32)
    tuned[1](out)
    for kernel in (put, tuned, tuned.fn.fn):
        assert pickle.loads(pickle.dumps(kernel)) is kernel
    unnamed = kernelopt.jit(plain, do_not_specialize=["value"])
    for kernel in (unnamed, kernelopt.autotune([], key=[])(unnamed)):
        first = kernel[1](out, 16)
        assert pickle.loads(pickle.dumps(kernel))[1](out, 1).source == first.source
        assert out == [1]
    written = kernelopt.MLIRKernel("kernel.func @k(%n: i8) { kernel.return }")
    assert pickle.loads(pickle.dumps(written))[1](3).name == "k"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_that_is_forked_during_a_compile_can_launch(monkeypatch):
    kernel, out = kernelopt.jit(plain), np.zeros(1, np.int32)
    started, compile = threading.Event(), _native.compile
    monkeypatch.setattr(_native, "compile", lambda request: started.set() or compile(request))
    thread = threading.Thread(target=kernel[1], args=(out, 7))
    thread.start()
    started.wait()
    child = os.fork()
    if not child:
        try:
            signal.alarm(30)
            kernel[1](out, 9)
        finally:
            os._exit(int(out[0]))
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
