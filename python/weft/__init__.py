"""Pack, unpack and print InfiniBand attributes, by the field tables of libweft.

>>> weft.unpack("Trap128", weft.pack("Trap128", switch_lid=7))
{'switch_lid': 7}

WEFT_LIBRARY may name the library's file.
"""
import ctypes as c
import os
from pathlib import Path
from typing import Optional, Sequence, Union

__all__ = ["Value", "describe", "layouts", "pack", "size", "unpack"]

Value = Union[int, bytes, str, Sequence[int]]

_LAST_NUMERIC_FORMAT = 1  # IB_FORMAT_HEX


class _Field(c.Structure):
    _fields_ = [("name", c.c_char_p), ("offset", c.c_uint16), ("width", c.c_uint16),
                ("count", c.c_uint16), ("host_offset", c.c_uint16), ("host_size", c.c_uint16),
                ("format", c.c_int), ("component", c.c_uint8)]


class _Layout(c.Structure):
    _fields_ = [("name", c.c_char_p), ("size", c.c_size_t), ("fields", c.POINTER(_Field)),
                ("n_fields", c.c_size_t)]


def _load() -> c.CDLL:
    note = Path(__file__).with_name("library.txt")
    installed = note.read_text().strip() if note.exists() else "libweft.so.0"
    lib = c.CDLL(os.environ.get("WEFT_LIBRARY", installed))
    field, layout = c.POINTER(_Field), c.POINTER(_Layout)
    lib.ib_layout_at.argtypes, lib.ib_layout_at.restype = [c.c_size_t], layout
    lib.ib_layout_text.argtypes, lib.ib_layout_text.restype = [layout, c.c_char_p], c.c_void_p
    lib.ib_field_get.argtypes, lib.ib_field_get.restype = [field, c.c_char_p, c.c_uint], c.c_uint64
    lib.ib_field_set.argtypes = [field, c.c_char_p, c.c_uint, c.c_uint64]
    lib.g_free.argtypes = [c.c_void_p]
    return lib


def _read_layouts() -> dict[str, _Layout]:
    found: dict[str, _Layout] = {}
    while layout := _lib.ib_layout_at(len(found)):
        found[layout.contents.name.decode().lower()] = layout.contents
    return found


_lib = _load()
_layouts = _read_layouts()


def _layout(name: str, data: Optional[bytes] = None) -> _Layout:
    if name.lower() not in _layouts:
        raise ValueError(f"no layout is called {name!r}; there are {', '.join(layouts())}")
    layout = _layouts[name.lower()]
    if data is not None and len(data) < layout.size:
        raise ValueError(f"{name} has {layout.size} bytes, not {len(data)}")
    return layout


def _fields(layout: _Layout) -> dict[str, _Field]:
    return {field.name.decode(): field for field in layout.fields[:layout.n_fields]}


def layouts() -> list[str]:
    """The names of all layouts. The other functions take them in any case."""
    return [layout.name.decode() for layout in _layouts.values()]


def size(name: str) -> int:
    """The layout's length in bytes."""
    return int(_layout(name).size)


def unpack(name: str, data: bytes) -> dict[str, Value]:
    """Each field as a number, a list of numbers, or for text, GIDs and payloads as bytes."""
    data = bytes(data)
    values: dict[str, Value] = {}
    for key, field in _fields(_layout(name, data)).items():
        numbers = [_lib.ib_field_get(field, data, i) for i in range(field.count)]
        if field.format > _LAST_NUMERIC_FORMAT:
            values[key] = bytes(numbers)
        else:
            values[key] = numbers if field.count > 1 else numbers[0]
    return values


def pack(name: str, base: Optional[bytes] = None, /, **values: Value) -> bytes:
    """Write the fields over `base`, or over zeros. A short array is filled up with zeros."""
    layout = _layout(name, base)
    fields = _fields(layout)
    wire = c.create_string_buffer(bytes(base or b""), max(len(base or b""), layout.size))
    for key, value in values.items():
        if key not in fields:
            raise ValueError(f"{name} has no field {key!r}; it has {', '.join(fields)}")
        field = fields[key]
        if isinstance(value, str):
            value = value.encode()
        numbers = [value] if isinstance(value, int) else list(value)
        if isinstance(value, int) != (field.count == 1) or len(numbers) > field.count:
            form = "a number" if field.count == 1 else f"up to {field.count} elements"
            raise ValueError(f"{name}.{key} takes {form}")
        for i, number in enumerate(numbers + [0] * (field.count - len(numbers))):
            if not 0 <= number < 1 << field.width:
                raise ValueError(f"{number} does not fit the {field.width} bits of {name}.{key}")
            _lib.ib_field_set(field, wire, i, number)
    return wire.raw


def describe(name: str, data: bytes) -> str:
    """The layout's name, then a line for each field."""
    text = _lib.ib_layout_text(_layout(name, data), bytes(data))
    try:
        return c.string_at(text).decode()
    finally:
        _lib.g_free(text)
