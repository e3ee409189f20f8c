"""The exceptions that kernelopt raises."""


class CompileError(Exception):
    """A kernel was refused. The text points at its Python source."""
