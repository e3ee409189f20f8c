"""A host outlives the compiler's crashes, keeps its signals, and loads on old systems."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from locations import ROOT

#: `hard()` compiles a file that needs Z3, and `easy()` runs a kernel that does not.
PRELUDE = """
import contextlib, faulthandler, os, signal, threading, time
import kernelopt, kernelopt.language as tl

faulthandler.enable()
signal.signal(signal.SIGINT, signal.default_int_handler)

@kernelopt.jit
def count(out, end, step):
    i = 0
    while i < end:
        i += step
    tl.store(out, i)

def easy(end=5, step=2, grid=1):
    import numpy as np
    out = np.zeros(1, np.int32)
    count[(grid,)](out, end, step)
    assert out[0] == 6

def hard():
    kernelopt.CompiledKernel(kernelopt.runtime.compiled.Request(open("hard.mlir").read(), "sm_90a"))

def interrupt(call):
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    try:
        call()
    except KeyboardInterrupt:
        assert time.monotonic() - start < 5
    else:
        raise AssertionError("not interrupted")
"""

# Only a case split shows that the index is in bounds.
HARD = """
kernel.func @hard(%out: memref<8xi32>, %a: i32, %b: i32) {
  %c2 = arith.constant 2 : i32
  %c5 = arith.constant 5 : i32
  %c7 = arith.constant 7 : i32
  %a2 = arith.cmpi eq, %a, %c2 : i32
  %a5 = arith.cmpi eq, %a, %c5 : i32
  %ab = arith.cmpi eq, %a, %b : i32
  %b2 = arith.cmpi eq, %b, %c2 : i32
  %b7 = arith.cmpi eq, %b, %c7 : i32
  %x = arith.ori %a2, %a5 : i1
  %y = arith.ori %x, %ab : i1
  %z = arith.ori %b2, %b7 : i1
  %ok = arith.andi %y, %z : i1
  scf.if %ok {
    %p = kernel.global_ptr %out[%a] : memref<8xi32>[i32]
    kernel.store %p, %a : !kernel.ptr<i32, global>
  }
  kernel.return
}
"""


@pytest.fixture(autouse=True)
def _not_sanitized(tools):
    cache = tools.folder.parent / "CMakeCache.txt"
    if cache.exists() and "-fsanitize" in cache.read_text():
        pytest.skip("a sanitizer has its own handlers and libraries")


@pytest.fixture(scope="module")
def crashing_solver(tmp_path_factory):
    library = tmp_path_factory.mktemp("crash") / "crash.so"
    source = Path(__file__).with_name("crashing_solver.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-w", source, "-o", library], check=True)
    return str(library)


@pytest.fixture
def host(tmp_path):
    (tmp_path / "hard.mlir").write_text(HARD)

    def run(script, *flags, **variables):
        (tmp_path / "host.py").write_text(PRELUDE + script)
        done = subprocess.run(
            [sys.executable, *flags, "host.py"],
            cwd=tmp_path,
            env={**os.environ, "KERNELOPT_CACHE_DIR": "", **variables},
            capture_output=True,
            text=True,
            timeout=50,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Fatal Python error" not in done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(
    ("how", "reason"),
    [("fault", "SIGSEGV"), ("abort", "SIGABRT"), ("heap", "SIGABRT"), ("kill", "signal 9")],
)
def test_a_crash_is_an_error_and_later_compiles_work(host, crashing_solver, how, reason):
    said = host(
        f"""
os.environ.update(LD_PRELOAD={crashing_solver!r}, CRASH={how!r})
try:
    hard()
except kernelopt.CompileError as error:
    print(error)
easy()
del os.environ["LD_PRELOAD"]
hard()
"""
    )
    assert re.search(rf"the compiler crashed: .*{reason}.*\[internal\]\nnote: .*report", said)


def test_a_tool_reports_its_crash(tools, crashing_solver, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", crashing_solver)
    monkeypatch.setenv("CRASH", "fault")
    done = subprocess.run(
        [tools.folder / "kernel-compile", "-"],
        input=HARD,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "(SIGSEGV) [internal]" in done.stderr


def test_ctrl_c_stops_a_compile(host, crashing_solver):
    host(
        f"os.environ.update(LD_PRELOAD={crashing_solver!r}, CRASH='hang')\ninterrupt(hard)\neasy()"
    )


def test_ctrl_c_stops_an_endless_loop_and_a_huge_grid(host):
    host(
        """
easy()
interrupt(lambda: easy(step=0))
interrupt(lambda: easy(grid=2**31 - 1))
easy()
"""
    )


def test_one_server_is_kept_and_replaced_if_it_dies(host):
    host(
        """
def list_children():
    found = []
    for each in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if f"PPid:\\t{os.getpid()}\\n" in open(f"/proc/{each}/status").read():
                found.append(int(each))
    return found

hard()
(server,) = list_children()
hard()
assert list_children() == [server]
os.kill(server, signal.SIGKILL)
hard()
assert server not in list_children()
"""
    )


@pytest.mark.parametrize("mebibytes", [300, 2052])
def test_a_limit_on_address_space_leaves_room_for_the_heap(host, mebibytes):
    host(
        f"""
import numpy, resource
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + ({mebibytes} << 20),) * 2)
easy()
"""
    )


def test_the_host_is_free_to_load_any_cpp_runtime(host):
    """Conda's PyTorch fails to import once the system's older one is loaded."""
    maps = host(
        'hard()\nprint(open("/proc/self/maps").read())',
        "-S",
        PYTHONPATH=str(Path(pytest.importorskip("kernelopt").__path__[0]).parent),
    )
    assert "libkernelopt.so" in maps
    assert not re.search(r"libstdc\+\+|libz3", maps)


def test_the_binaries_need_no_more_than_manylinux_2_34(tools):
    newest = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0)}
    libraries = tools.folder.parent / "lib"
    files = [*tools.folder.iterdir(), *libraries.glob("lib*.so*"), libraries / "kernelopt-server"]
    for file in [*files, *ROOT.glob("python/kernelopt/*.so")]:
        headers = subprocess.check_output(["objdump", "-p", file], text=True)
        needs = headers.partition("Version References:")[2]
        assert "GLIBC_" in needs, file
        for name, version in re.findall(r"\b([A-Z]+)_([\d.]+)$", needs, re.MULTILINE):
            assert tuple(map(int, version.split("."))) <= newest[name], (file, name, version)
        for name in re.findall(r"NEEDED\s+(\S+)", headers):
            assert re.match(r"lib(c|m|z|z3|gcc_s|pthread|stdc\+\+|kernelopt)\.so|ld-linux", name), (
                file
            )
