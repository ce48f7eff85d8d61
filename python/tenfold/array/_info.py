"""What the namespace says about itself."""

from typing import Any

from tenfold.array import _dtypes
from tenfold.array._values import DEVICE, DTYPES, DType, check_device


class NamespaceInfo:
    def capabilities(self) -> dict[str, Any]:
        """Outside `jit`. Inside, no size may depend on data."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> str:
        return DEVICE

    def devices(self) -> tuple[str, ...]:
        return (DEVICE,)

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        check_device(device)
        return {
            "real floating": _dtypes.float64,
            "complex floating": _dtypes.complex128,
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def dtypes(
        self, *, device: str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Those that the standard knows, so not float16."""
        check_device(device)
        standard = [dtype for dtype in DTYPES.values() if dtype != _dtypes.float16]
        return {d.name: d for d in standard if kind is None or _dtypes.isdtype(d, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    """The namespace's capabilities, devices and types."""
    return NamespaceInfo()
