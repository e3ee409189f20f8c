"""Compiled kernels on disk.

An entry is one file: a checksum, then a marshalled dictionary. It appears by a rename, so
processes never see half of one, and one whose checksum is wrong counts as missing. A cache
that cannot be read or written only makes compiles slower.
"""

import contextlib
import hashlib
import marshal
import os

from kernelopt.runtime import files

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def get_folder() -> str | None:
    """None if the cache is switched off, by an empty KERNELOPT_CACHE_DIR."""
    chosen = os.environ.get("KERNELOPT_CACHE_DIR")
    if chosen is not None:
        return os.path.expanduser(chosen) or None
    home = os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return os.path.join(home, "kernelopt", "kernels")


def make_key(*parts: object) -> str:
    return hashlib.sha256(ascii((marshal.version, parts)).encode()).hexdigest()


def _get_checksum(key: str, contents: bytes) -> bytes:
    return hashlib.sha256(key.encode() + contents).digest()


def load(key: str) -> dict[str, bytes] | None:
    folder = get_folder()
    if folder is None:
        return None
    try:
        with open(os.path.join(folder, key), "rb") as file:
            checksum, contents = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    return dict(marshal.loads(contents)) if checksum == _get_checksum(key, contents) else None


def store(key: str, entry: dict[str, bytes]) -> None:
    folder = get_folder()
    if folder is None:
        return
    contents = marshal.dumps(entry)
    with contextlib.suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        files.replace(os.path.join(folder, key), _get_checksum(key, contents) + contents)
