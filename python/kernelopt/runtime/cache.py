"""Compiled kernels on disk.

An entry is one file: a checksum, then a marshalled dictionary. It appears by a rename, so
processes never see half of one, and one whose checksum is wrong counts as missing. A cache
that cannot be read or written only makes compiles slower.

Reading an entry renews its time of modification, and the oldest go when the folder is too large.
"""

import contextlib
import hashlib
import marshal
import os
import re

from kernelopt.runtime import files

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_DEFAULT_LIMIT = "1G"
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
#: An entry, or a draft of one that a killed process left. Nothing else is counted or removed.
_OURS = re.compile(r"[0-9a-f]{64}(\.\d+\.\d+)?")

#: For each folder and limit, the bytes that this process may add before it measures again.
_allowances: dict[tuple[str, int], int] = {}


def get_folder() -> str | None:
    """None if the cache is switched off, by an empty KERNELOPT_CACHE_DIR."""
    chosen = os.environ.get("KERNELOPT_CACHE_DIR")
    if chosen is not None:
        return os.path.expanduser(chosen) or None
    home = os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return os.path.join(home, "kernelopt", "kernels")


def get_limit() -> int:
    """The bytes that the entries may take in all."""
    chosen = os.environ.get("KERNELOPT_CACHE_SIZE") or _DEFAULT_LIMIT
    found = re.fullmatch(r"([0-9]+)([KMG]?)", chosen.upper())
    if not found:
        raise ValueError(
            f"KERNELOPT_CACHE_SIZE is a number of bytes, such as 500M or 2G, not {chosen!r}"
        )
    return int(found[1]) * _UNITS[found[2]]


def make_key(*parts: object) -> str:
    return hashlib.sha256(ascii((marshal.version, parts)).encode()).hexdigest()


def _get_checksum(key: str, contents: bytes) -> bytes:
    return hashlib.sha256(key.encode() + contents).digest()


def load(key: str) -> dict[str, bytes] | None:
    folder = get_folder()
    if folder is None:
        return None
    path = os.path.join(folder, key)
    try:
        with open(path, "rb") as file:
            checksum, contents = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return dict(marshal.loads(contents)) if checksum == _get_checksum(key, contents) else None


def store(key: str, entry: dict[str, bytes]) -> None:
    folder = get_folder()
    if folder is None:
        return
    limit, contents = get_limit(), marshal.dumps(entry)
    size = _CHECKSUM_BYTES + len(contents)
    if size > limit:
        return
    with contextlib.suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        files.replace(os.path.join(folder, key), _get_checksum(key, contents) + contents)
        allowance = _allowances.get((folder, limit), 0) - size
        if allowance < 0:
            # Other processes add entries too, so no allowance is large.
            allowance = min(limit - _evict(folder, limit, keep=key), limit // 16)
        _allowances[folder, limit] = allowance


def _evict(folder: str, limit: int, keep: str) -> int:
    """Makes some room if the entries are over the limit, and gives the bytes that remain."""
    entries = []
    with os.scandir(folder) as listing:
        for each in listing:
            if _OURS.fullmatch(each.name):
                with contextlib.suppress(OSError):
                    status = each.stat()
                    entries.append((status.st_mtime_ns, each.name, status.st_size))
    total = sum(size for _, _, size in entries)
    goal = limit - limit // 16 if total > limit else total
    for _, name, size in sorted(entries):
        if total > goal and name != keep:
            # Another process may have removed it first.
            with contextlib.suppress(FileNotFoundError):
                os.remove(os.path.join(folder, name))
            total -= size
    return total
