"""Writing a file so that no reader sees half of it."""

import contextlib
import os
import threading


def replace(path: str | os.PathLike[str], contents: bytes) -> None:
    """On failure the file is as it was. A symbolic link keeps its target."""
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
