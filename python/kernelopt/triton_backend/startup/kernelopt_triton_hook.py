"""Takes over Triton as soon as it is imported. Until then, it imports nothing of weight."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _Finder:
    """Lets the other finders find Triton, and follows its loader."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "triton":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                _follow(spec)
                return spec
        return None


def _follow(spec: "ModuleSpec") -> None:
    if spec.loader is None:
        return  # A folder that happens to have the name.
    load = spec.loader.exec_module

    def load_and_take_over(module: "ModuleType") -> None:
        load(module)
        if module.__name__ == "triton":
            _take_over(module)

    spec.loader.exec_module = load_and_take_over  # type: ignore[method-assign]


def _take_over(triton: "ModuleType") -> None:
    try:
        from kernelopt.triton_backend import releases

        releases.expect_supported(getattr(triton, "__version__", "of no known release"))
        from kernelopt.triton_backend import takeover
    except ImportError as error:
        # Libraries take an ImportError to mean that there is no Triton, and would go on.
        raise RuntimeError(f"{sys.executable} cannot put kernelopt beneath Triton") from error
    takeover.take_over()


_finder = _Finder()


def watch_imports() -> None:
    if triton := sys.modules.get("triton"):
        _take_over(triton)
    elif _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
