"""Groups of arrays that kernels take as one pointer.

A tuple of arrays is passed word by word, at every call, and compile time follows that width.
"""

import dataclasses
import zlib
from typing import Any, dataclass_transform

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate

_WORDS = 5  # for a field: its value or address, then an array's shape
_WORD = ir.IntType(64)


@dataclass_transform(eq_default=False)
class Struct:
    """A dataclass of C-contiguous arrays, numbers and other structs. Kernels call them by name.

    Python may give a field a new value of the same type, such as a longer array; kernels may not.
    """

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(eq=False)(cls)

    def __post_init__(self) -> None:
        fields, words = dict(vars(self)), np.zeros((len(vars(self)), _WORDS), np.int64)
        kind = _StructType(type(self).__name__, {k: numba.typeof(v) for k, v in fields.items()})
        vars(self).update(_numba_type_=kind, _words=words, _address=words.ctypes.data)
        for name, value in fields.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        own = vars(self)
        if kind := own.get("_numba_type_"):
            words = own["_words"][list(kind.fields).index(name)]
            is_array = isinstance(value, np.ndarray)
            if numba.typeof(value) != kind.fields[name] or (is_array and not value.flags["C"]):
                raise TypeError(f"{name} should be a {kind.fields[name]}, and contiguous")
            if is_array:
                words[: 1 + value.ndim] = value.ctypes.data, *value.shape
            elif isinstance(value, Struct):
                words[0] = vars(value)["_address"]
            else:
                words[:1].view(np.asarray(value).dtype)[0] = value
        own[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in vars(self)["_numba_type_"].fields)


class _StructType(types.Type):
    def __init__(self, title: str, fields: dict[str, Any]) -> None:
        self.title, self.fields = title, fields
        super().__init__(f"{title}{fields}")

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return f"{self.title}{zlib.crc32(self.name.encode())}", ()


extending.register_model(_StructType)(extending.models.OpaqueModel)


@extending.unbox(_StructType)
def _unbox(kind: Any, struct: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.object_getattr_string(struct, "_address")
    pointer = unboxer.pyapi.long_as_voidptr(address)
    unboxer.pyapi.decref(address)
    return extending.NativeValue(pointer)


@extending.infer_getattr
class _Fields(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, kind: _StructType, name: str) -> Any:
        return kind.fields.get(name)


@extending.lower_getattr_generic(_StructType)
def _load_field(context: Any, builder: Any, kind: _StructType, pointer: Any, name: str) -> Any:
    field, first = kind.fields[name], list(kind.fields).index(name) * _WORDS
    words = builder.bitcast(pointer, _WORD.as_pointer())

    def load(word: int, as_type: Any) -> Any:
        address = builder.gep(words, [_WORD(first + word)], inbounds=True)
        value = builder.load(builder.bitcast(address, as_type.as_pointer()))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if not isinstance(field, types.Array):
        model = context.data_model_manager[field]
        return model.from_data(builder, load(0, model.get_data_type()))
    array = context.make_array(field)(context, builder)
    shape = [load(1 + axis, _WORD) for axis in range(field.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(field.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data, size = load(0, array.data.type), strides[-1]
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()
