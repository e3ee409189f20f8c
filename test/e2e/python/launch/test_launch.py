"""From a Python call to the right compiled kernel, on the simulator."""

import gc
import pickle
import runpy
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.launch_kernels import blocks, gather, make_add, put, put_constant
from support.manual import get_blocks

add = make_add()
SCALE = tl.constexpr(2)


def aligned(count, dtype=np.float32):
    """0, 1, 2, ... at an address that is a multiple of 16."""
    memory = np.zeros(count + 16, dtype)
    array = memory[-memory.ctypes.data % 16 // memory.itemsize :][:count]
    array[:] = np.arange(count)
    return array


@pytest.mark.parametrize("grid", [3, (3,), [3, 1], (np.int64(3), 1, 1), blocks])
def test_grids_keywords_and_defaults(grid):
    x, out = aligned(300), aligned(300)
    add[grid](x, n=300, out=out, y=x)
    assert np.array_equal(out, 2 * x)


def test_a_bound_grid_can_be_kept_and_is_collected_in_a_cycle():
    class Grid:
        def __call__(self, _):
            return 1

    grid, out = Grid(), aligned(1)
    grid.launch = put[grid]
    for value in (2, 3):
        grid.launch(out, value)
        assert out[0] == value
    watched = weakref.ref(grid)
    del grid
    gc.collect()
    assert watched() is None


def test_an_empty_launch_does_nothing():
    empty = np.zeros(0, np.float32)
    assert add[blocks](empty, empty, empty, 0).name == "add"


def test_specializes_on_types_alignment_and_divisibility_alone():
    x, out = aligned(64), aligned(64)
    first = add[1](x, x, out, 32)
    assert add[2](x[4:], x, out, 48) is first
    others = [
        add[1](x[1:], x, out, 32),
        add[1](x, x, out, 33),
        add[1](x, x, out, 1),
        add[1](x, x, out, 32, 64),
        add[1](x, x, out, 32, num_warps=2),
        add[1](x.view(np.uint32), x, out, 32),
    ]
    assert len({each.source for each in [first, *others]}) == 7


def test_do_not_specialize():
    generic, x, out = make_add(do_not_specialize=["n", 0]), aligned(64), aligned(64)
    assert generic[1](x, x, out, 32) is generic[1](x[1:], x, out, 1)


def test_equal_constants_of_different_types_differ():
    out = np.zeros(1, np.float32)
    values = (1, 1.0, True, 0.0, -0.0, tl.constexpr(3), tl.constexpr(3.0))
    assert len({id(put_constant[1](out, value)) for value in values}) == len(values)


@pytest.mark.parametrize(
    "value", [-(2**31), 2**31, -(2**63), 2**64 - 1, 0.1, True, np.int16(-3), np.float32(2.5)]
)
def test_scalars(value):
    dtype = np.float32 if isinstance(value, float) else np.array(value).dtype
    out = np.zeros(1, dtype)
    put[1](out, value)
    assert out[0] == np.array(value, dtype)


def test_annotated_scalars_round_as_numpy_does():
    @kernelopt.jit
    def narrow(halves, brains, half: tl.float16, brain: tl.bfloat16, byte: tl.int8 = 0):
        tl.store(halves, half)
        tl.store(brains, brain)

    halves, brains = np.zeros(1, np.float16), np.zeros(1, ml_dtypes.bfloat16)
    for value in (0.0, -0.0, 0.1, 2049, 2051, 257, 259, 3e-8, 6.1e-5, 65520.0, 1e-40, -np.inf):
        narrow[1](halves, brains, value, value)
        with np.errstate(over="ignore"):
            assert halves.tobytes() == np.float16(value).tobytes()
        assert brains.tobytes() == np.array(value, ml_dtypes.bfloat16).tobytes()
    with pytest.raises(kernelopt.LaunchError, match="'byte' is 128, which does not fit in int8"):
        narrow[1](halves, brains, 0, 0, 128)


def test_only_the_tensors_that_overlap_lose_the_non_coherent_path():
    x, y = np.arange(256, dtype=np.float32), np.ones(128, np.float32)
    compiled = add[1](x[:128], y, x[4:], 128)
    np.testing.assert_array_equal(x[4:132], np.arange(128) + 1)
    arguments = compiled.description["arguments"]
    assert [each.get("apart", False) for each in arguments[:3]] == [False, True, False]
    assert compiled.ptx.count("ld.global.nc") == 1
    assert add[1](y, x[:128], x[4:], 128).description["arguments"][0]["apart"]


def test_overlapping_tensors_get_the_may_alias_variant():
    x = aligned(256)
    assert not add[1](x[:128], x[:128], x[128:], 128).description["may_alias"]
    before = x.copy()
    assert add[1](x[:128], x[:128], x[4:], 128).description["may_alias"]
    assert np.array_equal(x[4:132], 2 * before[:128])


def test_guards_run_only_where_a_test_at_launch_fails():
    x, out = aligned(96), aligned(96)
    assert add[1](x, x, out, 96).report["guards"] == 0
    with pytest.raises(
        kernelopt.KernelFault, match=r"(?s)kernels.py.*tl.store\(out.*index 96"
    ) as caught:
        add[(1, 1, 1)](aligned(128), aligned(128), out, 112)
    assert caught.value.tag == "out-of-bounds"
    assert pickle.loads(pickle.dumps(caught.value)).block == (0, 0, 0)
    assert add[1](x, x, out, 96).report["guards"] == 0


def test_a_tag_never_comes_from_the_authors_message():
    @kernelopt.jit
    def check(n, MESSAGE: tl.constexpr):
        tl.require(n != 2, MESSAGE)
        tl.device_assert(n != 3, MESSAGE)
        tl.static_assert(n is not None, MESSAGE)

    def get_tag(n, message):
        with pytest.raises(kernelopt.Error) as caught:
            check[1](n, message)
        return pickle.loads(pickle.dumps(caught.value)).tag

    for message in ("shape [rows]", "shape [rows]\nerror: and [more]"):
        assert [get_tag(n, message) for n in (2, 3, None)] == [None, "assert", "assert"]


def test_only_a_constexpr_parameter_sets_the_option_of_its_name():
    @kernelopt.jit
    def put_both(out, cluster_size, num_stages: tl.constexpr):
        tl.store(out, cluster_size + num_stages)

    out = np.zeros(1, np.int32)
    assert "kernel.stages = 5" in put_both[1](out, 100, num_stages=5).source
    assert out == [105]


def test_a_strided_tensor_is_promised_its_span():
    table, out = np.arange(100, dtype=np.int32), np.zeros(1, np.int32)
    gather[1](table[:50:7], np.int32([49]), out, 1)
    assert out == [49]
    with pytest.raises(kernelopt.KernelFault):
        gather[1](table[:50:7], np.int32([50]), out, 1)


def test_a_changed_global_recompiles(monkeypatch):
    @kernelopt.jit
    def scale(out):
        tl.store(out, SCALE)

    out = np.zeros(1, np.int32)
    scale[1](out)
    monkeypatch.setitem(globals(), "SCALE", tl.constexpr(5))
    scale[1](out)
    assert out == [5]


def test_a_helper_that_comes_as_an_argument_may_ask_for_shapes():
    @kernelopt.jit
    def rows(x):
        return x.shape[0]

    @kernelopt.jit
    def apply(x, out, FUNCTION: tl.constexpr):
        tl.store(out, FUNCTION(x))

    out = np.zeros(1, np.int32)
    apply[1](np.zeros((7, 3)), out, rows)
    assert out == [7]


def test_a_tensor_needs_only_dlpack():
    class Foreign:
        def __init__(self, array):
            self.__dlpack_device__ = array.__dlpack_device__
            self.__dlpack__ = lambda: array.__dlpack__()

    out = np.zeros(1, np.int32)
    put[1](Foreign(out), 9)
    assert out == [9]


X = aligned(32)
FROZEN = np.broadcast_to(aligned(32), 32)


@pytest.mark.parametrize(
    ("launch", "error", "message"),
    [
        (lambda: add[1](X, X), TypeError, "needs a value for 'out'"),
        (lambda: add[1](X, X, X, 1, 2, 3), TypeError, "takes 5 argument"),
        (lambda: add[1](X, X, X, 32, x=X), TypeError, "two values for 'x'"),
        (lambda: add[1](X, X, X, 32, BLOK=4), TypeError, "no parameter or option 'BLOK'"),
        (lambda: add[1](X, X, X, 32, num_ctas=3), ValueError, "num_ctas is a power of two"),
        (lambda: add[1](X, X, X, 32, num_warps=3), ValueError, "not 3"),
        (lambda: add[1](X, X, X, 32, {}), TypeError, "must be hashable"),
        (lambda: add[1]([1.0], X, X, 32), TypeError, "'x' is a list"),
        (lambda: add[1](X, X, X, 2**64), kernelopt.LaunchError, "does not fit in 64 bits"),
        (lambda: add[1](X.astype(complex), X, X, 32), kernelopt.LaunchError, "element type"),
        (lambda: add[1](X.astype(">f4"), X, X, 32), kernelopt.LaunchError, "cannot be read"),
        (lambda: add[1](X, X, FROZEN, 32), kernelopt.LaunchError, "'out' is read-only"),
        (lambda: add[1.5](X, X, X, 32), kernelopt.LaunchError, "a grid is one to three"),
        (lambda: add[()](X, X, X, 32), kernelopt.LaunchError, "a grid is one to three"),
        (lambda: add[-1](X, X, X, 32), kernelopt.LaunchError, "-1 blocks along x"),
    ],
)
def test_refusal(launch, error, message):
    with pytest.raises(error, match=message):
        launch()
    assert np.array_equal(X, np.arange(32))


def test_threads_share_a_kernel_from_its_first_launch():
    fresh = make_add()

    def work(n):
        x, out = aligned(n), aligned(n)
        fresh[blocks](x, x, out, n)
        return np.array_equal(out, 2 * x)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(200, 264)))


def test_compiles_with_no_gpu_and_no_data():
    kernel = add.compile(np.float16, tl.float16, np.dtype("f2"), 1024, 1024, arch="sm_80")
    assert ".target sm_80" in kernel.ptx
    assert {each["vector_bytes"] for each in kernel.report["accesses"]} == {16}
    assert "stage<scheduled>" in kernel.ir("scheduled")
    assert "stage<scheduled>" not in kernel.asm["checked"]
    assert "llvm.func @add" in kernel.asm["nvvm"]
    assert add.compile(np.float16, np.float16, np.float16, 5, guarded=True).report["guards"] == 3
    with pytest.raises(kernelopt.CompileError, match="unknown architecture"):
        add.compile(X, X, X, 32, arch="sm_1")


def test_a_refusal_shows_the_python_line():
    with pytest.raises(kernelopt.CompileError, match=r"(?s)kernels.py:\d+.*tl.load\(x") as caught:
        make_add(unproved="error")[1](X, X, aligned(32), 32)
    assert caught.value.tag == "out-of-bounds"


def test_mlir_kernels_check_their_arguments():
    kernel = kernelopt.MLIRKernel("kernel.func @k(%x: memref<4xf32>, %n: i8) { kernel.return }")
    assert kernel[1](X[:4], n=3).name == "k"
    for arguments, message in [((1, 1), "must be a tensor"), ((X, 1), r"shape \[4\], not \[32\]")]:
        with pytest.raises(kernelopt.LaunchError, match=message):
            kernel[1](*arguments)


def test_sizes():
    assert [kernelopt.next_power_of_2(n) for n in (0, 1, 2, 3, 1024, 1025)] == [
        0,
        1,
        2,
        4,
        1024,
        2048,
    ]
    assert [kernelopt.cdiv(n, 4) for n in (0, 1, 4, 5)] == [0, 1, 1, 2]


def test_the_example_in_the_docs(tmp_path):
    script = tmp_path / "example.py"
    script.write_text(get_blocks("docs/launching.md", "python")[0])
    assert runpy.run_path(str(script))["out"].sum() == 3000
