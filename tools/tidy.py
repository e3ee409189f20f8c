"""Runs clang-tidy on the project's C and C++ files, but for those that have passed as they are.

usage: tidy.py BUILD_FOLDER [FILE...]
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path.home() / ".cache" / "kernelopt" / "tidy"
TIDY = "clang-tidy-22"


@functools.cache
def find_includes(file: Path, build: Path) -> list[Path]:
    """The project's own headers that a file names, generated ones included."""
    names = re.findall(rb'^#include "(.+)"', file.read_bytes(), re.MULTILINE)
    folders = (file.parent, ROOT / "include", build / "include")
    paths = (folder / name.decode() for name in names for folder in folders)
    return [path.resolve() for path in paths if path.is_file()]


def make_key(file: Path, build: Path, settings: str) -> str:
    """It holds no path of this checkout, so that any other can use the result."""
    files = [file]
    for each in files:
        files.extend(path for path in find_includes(each, build) if path not in files)
    digest = hashlib.sha256(settings.replace(str(ROOT), "").encode())
    for each in files:
        digest.update(hashlib.sha256(each.read_bytes()).digest())
    return digest.hexdigest()


def main() -> int:
    build, *chosen = (Path(word).resolve() for word in sys.argv[1:])
    commands: dict[Path, str] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        is_ours = file.is_relative_to(ROOT) and not file.is_relative_to(ROOT / ".venv")
        if is_ours and (file in chosen or not chosen):
            commands.setdefault(file, entry["command"])
    version = subprocess.check_output([TIDY, "--version"], text=True).partition("Host CPU")[0]
    settings = version + "".join(
        (ROOT / name).read_text() for name in (".clang-tidy", "tools/TidyScope.cpp")
    )
    PASSED.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cmake", "--build", build, "--target", "TidyScope"], check=True)
    command = [TIDY, "--quiet", f"--load={build}/lib/libTidyScope.so", f"-p={build}"]
    # clang-tidy only complains of a plugin that it cannot load, and goes on slowly.
    loaded = subprocess.run([*command, "--version"], capture_output=True, text=True, check=True)
    if loaded.stderr:
        sys.exit(loaded.stderr)

    def check(file: Path) -> bool:
        stamp = PASSED / make_key(file, build, settings + commands[file])
        if stamp.exists():
            return True
        done = subprocess.run([*command, file], capture_output=True, text=True, check=False)
        if done.returncode == 0:
            stamp.touch()
        else:
            print(done.stdout or done.stderr, end="", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(int(os.environ.get("JOBS") or len(os.sched_getaffinity(0)))) as pool:
        passed = sum(pool.map(check, commands))
    print(f"clang-tidy: {passed} of {len(commands)} files are clean")
    return 0 if commands and passed == len(commands) else 1


if __name__ == "__main__":
    sys.exit(main())
