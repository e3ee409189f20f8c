"""The releases of Triton whose back-end interface and IR are known."""

from kernelopt.errors import Error

SUPPORTED = ("3.6", "3.9")


def expect_supported(version: str) -> None:
    if ".".join(version.split(".")[:2]) not in SUPPORTED:
        raise Error(
            f"kernelopt works beneath Triton {' and '.join(SUPPORTED)}, and this is Triton "
            f"{version}; install one of those",
            tag="unsupported",
        )
