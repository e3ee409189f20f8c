"""An install of the build, and projects that are built against it outside the checkout."""

import re
import shutil

import pytest

from support.harness import call


@pytest.fixture(scope="session")
def build(request):
    folder = request.config.option.bin.resolve().parent
    if not (folder / "CMakeCache.txt").exists():
        pytest.skip("the tools are not those of a build folder")
    return folder


@pytest.fixture(scope="session")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", build, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved here")
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def compiler_flags(build, prefix):
    """A program must have the sanitizers of the libraries that it loads.

    ccache is told of the temporary folder, so that its name does not matter to the cache.
    """
    cache = (build / "CMakeCache.txt").read_text()
    cache = re.sub(r"(?<=CCACHE_BASEDIR=)[^;]*", str(prefix.parent), cache)
    settings = re.findall(r"^CMAKE_CXX_(?:COMPILER|COMPILER_LAUNCHER|FLAGS):.*", cache, re.M)
    return [f"-D{setting}" for setting in settings]


@pytest.fixture(scope="session")
def make(prefix, compiler_flags):
    """`make(folder)` builds a copy of that project, and gives its build folder."""

    def make_project(folder):
        source = shutil.copytree(folder, prefix.parent / folder.name)
        flags = [f"-DCMAKE_PREFIX_PATH={prefix}", *compiler_flags]
        call("cmake", "-GNinja", "-Bbuild", *flags, cwd=source)
        call("cmake", "--build", source / "build")
        return source / "build"

    return make_project
