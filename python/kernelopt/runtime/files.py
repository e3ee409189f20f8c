"""Writing a file so that no reader sees half of it."""

import contextlib
import os
import threading


def is_special(path: str | os.PathLike[str]) -> bool:
    """Whether it is a device or a pipe, which must be written and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def replace(path: str | os.PathLike[str], contents: bytes) -> None:
    """On failure the file is as it was. A symbolic link keeps its target."""
    if is_special(path):
        with open(path, "wb") as file:
            file.write(contents)
        return
    target = os.path.realpath(path)
    draft = f"{target}.{os.getpid()}.{threading.get_ident()}"
    try:
        with open(draft, "wb") as file:
            file.write(contents)
        os.replace(draft, target)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.remove(draft)
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
