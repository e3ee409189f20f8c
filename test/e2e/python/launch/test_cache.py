"""The disk cache saves compiles, and can never make a launch fail or go wrong."""

import os
import subprocess
import sys

import numpy as np
import pytest

from kernelopt import _native
from kernelopt.runtime import cache
from support.launch_kernels import make_add

LAUNCH = "from test_cache import launch; launch()"


def launch(**options):
    x, out = np.ones(5, np.float32), np.zeros(5, np.float32)
    make_add()[1](x, x, out, 5, **options)
    assert (out == 2).all()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(monkeypatch):
    requests, compile_ = [], _native.compile
    monkeypatch.setattr(_native, "compile", lambda each: requests.append(each) or compile_(each))
    return requests


def test_only_a_change_compiles_again(folder, compiles, monkeypatch):
    launch()
    launch()
    assert len(compiles) == 1
    launch(num_warps=1)
    assert len(compiles) == 2
    assert len(_native.BUILD_ID) >= 16
    monkeypatch.setattr(_native, "BUILD_ID", "another build")
    launch()
    assert len(compiles) == 3


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + b"\xff\0" + data[101:]],
)
def test_a_damaged_entry_is_replaced(folder, compiles, damage):
    launch()
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    launch()
    launch()
    assert len(compiles) == 2


@pytest.mark.parametrize("setting", ["", "/dev/null/cache"])
def test_works_without_a_cache(monkeypatch, compiles, setting):
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", setting)
    launch()
    launch()
    assert len(compiles) == 2


def test_processes_share_it(folder, compiles):
    command = [sys.executable, "-c", LAUNCH]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    racers = [subprocess.Popen(command, env=variables) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    launch()
    assert not compiles
    assert len(os.listdir(folder)) == 1


def test_the_entries_that_were_used_longest_ago_go_first(folder, monkeypatch):
    monkeypatch.setenv("KERNELOPT_CACHE_SIZE", "4k")
    keys, entry = [cache.make_key(n) for n in range(6)], {"code": bytes(1100)}
    for age, key in enumerate(keys[:3]):
        cache.store(key, entry)
        os.utime(folder / key, (age, age))
    (folder / "notes").write_bytes(bytes(9000))
    assert cache.load(keys[0]) == entry
    cache.store(keys[3], entry)
    cache.store(keys[4], entry)
    cache.store(keys[5], {"code": bytes(5000)})
    assert set(os.listdir(folder)) == {keys[0], keys[3], keys[4], "notes"}

    monkeypatch.setenv("KERNELOPT_CACHE_SIZE", "-1")
    with pytest.raises(ValueError, match="KERNELOPT_CACHE_SIZE is a number of bytes"):
        launch()


def test_a_tilde_in_the_folder_is_the_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "~/kernels")
    make_add().compile(np.float32, np.float32, np.float32, 5)
    assert len(list((tmp_path / "kernels").iterdir())) == 1
