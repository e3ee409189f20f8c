"""Dynamic extents, the warm-up, and the switch that forbids compiles."""

import pickle

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.launch_kernels import make_add
from support.manual import load_example
from support.op_checks import to_torch


@pytest.fixture(autouse=True)
def _allow_compiles_again():
    yield
    kernelopt.forbid_compiles(False)


def fill(x):
    tl.require(x.shape[0] == tl.num_programs(0), "a block for each row")
    i = tl.arange(0, 512)
    tl.store(tl.global_ptr(x, (tl.program_id(0), i)), 1.0, i < x.shape[1])


def launch_fill(kernel, *shapes):
    """The kernels that ran."""
    compiled = set()
    for shape in shapes:
        x = np.zeros(shape, np.float32)
        compiled.add(kernel[len(x)](x))
        assert x.all()
    return compiled


@pytest.mark.parametrize(
    "options", [{"dynamic": {"x": 0}}, {"dynamic": {0: [-2]}}, {"do_not_specialize": ["x"]}]
)
def test_a_dynamic_batch_takes_one_kernel_and_keeps_its_vectors(options):
    (compiled,) = launch_fill(kernelopt.jit(fill, **options), (1, 512), (15, 512), (16, 512))
    assert {each["vector_bytes"] for each in compiled.report["accesses"]} == {16}


def test_only_the_declared_dimension_is_dynamic():
    assert len(launch_fill(kernelopt.jit(fill), (15, 32), (16, 32))) == 2
    assert len(launch_fill(kernelopt.jit(fill, dynamic={"x": 0}), (2, 31), (2, 32))) == 2
    assert len(launch_fill(kernelopt.jit(fill, dynamic={"x": 1}), (15, 32), (16, 32))) == 2


def test_the_strides_that_grow_with_a_dynamic_extent_are_dynamic_too():
    assert len(launch_fill(kernelopt.jit(fill, dynamic={"x": 1}), (2, 1), (2, 31), (2, 32))) == 1


def test_bad_declarations_are_refused():
    for dynamic, error, message in [
        (["x"], TypeError, "maps parameters to their dimensions"),
        ({"y": 0}, ValueError, "has no parameter 'y'"),
        ({"x": "0"}, ValueError, "not dimensions of 'x'"),
        ({"x": 2**70}, ValueError, "not dimensions of 'x'"),
        ({"x": 2}, kernelopt.LaunchError, "has rank 2, so its dimension 2 cannot be dynamic"),
    ]:
        with pytest.raises(error, match=message):
            launch_fill(kernelopt.jit(fill, dynamic=dynamic), (1, 8))


def test_a_pickle_keeps_the_declaration():
    kernel = pickle.loads(pickle.dumps(kernelopt.jit(fill, dynamic={"x": 0})))
    assert len(launch_fill(kernel, (15, 32), (16, 32))) == 1


def test_a_warm_up_covers_overlaps_and_faults():
    cold, warm = make_add(), make_add()
    x, out = np.ones(8, np.float32), np.zeros(8, np.float32)
    for add in (cold, warm):
        add[1](x, x, out, 5)
    with kernelopt.warm_up():
        warm[1](x, x, out, 5)
    kernelopt.forbid_compiles()

    with pytest.raises(kernelopt.CompileForbidden, match=r"add\(\) would be compiled"):
        cold[1](x, x, x, 5)
    assert (x == 1).all()
    warm[1](x, x, x, 5)
    assert (x[:5] == 2).all()
    for target in (x, out):
        with pytest.raises(kernelopt.KernelFault):
            warm[1](x, x, target, 9)


def test_tritons_warmup_counts_in_a_warm_up_and_runs_nothing():
    add, x, out = make_add(), np.ones(8, np.float32), np.zeros(8, np.float32)
    with kernelopt.warm_up():
        add.warmup(x, x, out, 8, grid=(1,))
    kernelopt.forbid_compiles()
    assert not out.any()
    add[1](x, x, out, 8)
    assert (out == 2).all()


def test_a_forbidden_compile_says_what_is_new():
    kernel = kernelopt.jit(fill)
    kernelopt.forbid_compiles()
    with pytest.raises(kernelopt.CompileForbidden, match="has not been launched before"):
        launch_fill(kernel, (16, 32))
    with kernelopt.warm_up():
        launch_fill(kernel, (16, 32), (16, 31))
    with pytest.raises(kernelopt.CompileForbidden) as caught:
        launch_fill(kernel, (15, 32))
    assert str(caught.value).endswith(": x.shape[0] is int32, but was int32 and a multiple of 16")
    kernelopt.forbid_compiles(False)
    launch_fill(kernel, (15, 32))


def test_the_paged_example_serves_random_batches_with_no_compile(device):
    paged_decode, rng = load_example("paged_decode").paged_decode, np.random.default_rng(0)

    def place(array):
        return array if device == "sim" else to_torch(array, device)

    cache = place(np.ones((8, 16, 1, 16), np.float16))

    def serve(batch, width):
        # Most sequences are empty, which spares the simulator.
        lengths = np.zeros(batch, np.int32)
        lengths[0] = rng.integers(1, min(16 * width, 40))
        table = rng.integers(8, size=(batch, width), dtype=np.int32)
        q, out = (place(np.zeros((batch, 2, 16), np.float16)) for _ in range(2))
        compiled = paged_decode(q, cache, cache, place(table), place(lengths), out, 16, 1)
        assert (out[0] == 1).all() and not out[1:].any()
        return compiled

    with kernelopt.warm_up():
        warmed = serve(16, 16)
    kernelopt.forbid_compiles()
    assert {serve(*map(int, rng.integers(1, 34, 2))) for _ in range(1000)} == {warmed}
