"""A host outlives the compiler's crashes, keeps its signals, and loads on old systems."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.locations import ROOT

#: `simulate()` runs a kernel, and `compile_sample()` compiles one without NumPy.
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

def simulate(end=5, step=2, grid=1):
    import numpy as np
    out = np.zeros(1, np.int32)
    count[(grid,)](out, end, step)
    assert out[0] == 6

def compile_sample():
    request = kernelopt.runtime.compiled.Request(open("sample.mlir").read(), "sm_90a")
    kernelopt.CompiledKernel(request)

def interrupt(call, delay=0.5):
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    try:
        call()
    except KeyboardInterrupt:
        assert time.monotonic() - start < delay + 5
    else:
        raise AssertionError("not interrupted")
"""

SAMPLE = ROOT / "test/Compatibility/Inputs/0.1/sample.mlir"


@pytest.fixture(autouse=True)
def _not_sanitized(tools):
    cache = tools.folder.parent / "CMakeCache.txt"
    if cache.exists() and "-fsanitize" in cache.read_text():
        pytest.skip("a sanitizer has its own handlers and libraries")


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    library = tmp_path_factory.mktemp("crash") / "crash.so"
    source = Path(__file__).with_name("crash.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-w", source, "-o", library], check=True)
    return str(library)


@pytest.fixture
def host(tmp_path):
    (tmp_path / "sample.mlir").write_text(SAMPLE.read_text())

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
    ("where", "how", "reason"),
    [
        ("server", "fault", "SIGSEGV"),
        ("server", "heap", "SIGABRT"),
        ("server", "memory", "out of memory"),
        ("server", "kill", "signal 9"),
        ("python", "fault", "SIGSEGV"),
        ("python", "memory", "out of memory"),
    ],
)
def test_a_crash_is_an_error_and_later_compiles_work(host, crash, where, how, reason):
    script = """
try:
    simulate()
except kernelopt.CompileError as error:
    print(error)
del os.environ["CRASH"]
simulate()
"""
    said = host(script, LD_PRELOAD=crash, CRASH=how, CRASH_IN=where)
    assert re.search(rf"the compiler crashed: .*{reason}.*\[internal\]\nnote: .*report", said)


def test_a_tool_reports_its_crash(tools, crash):
    done = subprocess.run(
        [tools.folder / "kernel-compile", SAMPLE],
        env={"LD_PRELOAD": crash, "CRASH": "fault", "CRASH_IN": "kernel"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "(SIGSEGV) [internal]" in done.stderr


@pytest.mark.parametrize("where", ["server", "python"])
def test_ctrl_c_stops_a_compile(host, crash, where):
    script = "import numpy\ninterrupt(simulate, 1.5)\ndel os.environ['CRASH']\nsimulate()"
    host(script, LD_PRELOAD=crash, CRASH="hang", CRASH_IN=where)


def test_ctrl_c_stops_an_endless_loop_and_a_huge_grid(host):
    host(
        """
simulate()
interrupt(lambda: simulate(step=0))
interrupt(lambda: simulate(grid=2**31 - 1))
simulate()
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

compile_sample()
(server,) = list_children()
compile_sample()
assert list_children() == [server]
os.kill(server, signal.SIGKILL)
compile_sample()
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
simulate()
"""
    )


def test_the_host_is_free_to_load_any_cpp_runtime(host):
    """Conda's PyTorch fails to import once the system's older one is loaded."""
    maps = host(
        'compile_sample()\nprint(open("/proc/self/maps").read())',
        "-S",
        PYTHONPATH=str(Path(pytest.importorskip("kernelopt").__path__[0]).parent),
    )
    assert "libkernelopt.so" in maps
    assert not re.search(r"libstdc\+\+|libz3", maps)


def test_the_binaries_need_no_more_than_manylinux_2_34(tools):
    newest = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0)}
    newest["ZLIB"] = (1, 2, 9)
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
