"""Groups of arrays that kernels take as one pointer.

A tuple of arrays is passed word by word, at every call, and compile time follows that width.
"""

import copy
import dataclasses
import operator
import zlib
from typing import Any, dataclass_transform

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate
from numba.np import arrayobj

_WORDS = 5  # for a field: its value or address, then an array's shape
_WORD = ir.IntType(64)


@dataclass_transform(eq_default=False)
class Struct:
    """A dataclass of C-contiguous arrays, numbers and other structs. Kernels call them by name.

    Python may give a field a new value of the same type, such as a longer array; kernels may not.
    In a kernel, a negative index into one of its arrays does not count from the end.
    """

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(eq=False)(cls)

    def __post_init__(self) -> None:
        fields, words = dict(vars(self)), np.zeros((len(vars(self)), _WORDS), np.int64)
        kind = _StructType(type(self).__name__, {k: numba.typeof(v) for k, v in fields.items()})
        vars(self).update(_numba_type_=kind, _words=words, _address=words.ctypes.data)
        for name, value in fields.items():
            self._point_at(name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        own = vars(self)
        if "_words" in own and value is not own[name]:
            if numba.typeof(value) != (kind := own["_numba_type_"].fields[name]):
                raise TypeError(f"{name} should stay a {kind}")
            self._point_at(name, value)
        own[name] = value

    def _point_at(self, name: str, value: Any) -> None:
        words = vars(self)["_words"][list(vars(self)).index(name)]
        if isinstance(value, Struct):
            words[0] = vars(value)["_address"]
        elif not isinstance(value, np.ndarray):
            words[:1].view(np.asarray(value).dtype)[0] = value
        elif value.flags.c_contiguous:
            words[: 1 + value.ndim] = value.ctypes.data, *value.shape
        else:
            raise TypeError(f"{name} should be contiguous")

    def __deepcopy__(self, memo: dict[int, Any]) -> "Struct":
        """Without finding the fields' types again, which is most of a new one's cost."""
        twin, own = object.__new__(type(self)), vars(self)
        memo[id(self)], words, fields = twin, own["_words"].copy(), vars(twin)
        for place, name in enumerate(own["_numba_type_"].fields):
            value = own[name]
            if isinstance(value, np.ndarray):
                if id(value) not in memo:
                    # As bytes, since NumPy would copy a table field by field.
                    raw = np.ndarray(value.nbytes, np.uint8, value)
                    memo[id(value)] = np.ndarray(value.shape, value.dtype, raw.copy())
                value = memo[id(value)]
                words[place, 0] = value.ctypes.data
            elif isinstance(value, Struct):
                value = copy.deepcopy(value, memo)
                words[place, 0] = vars(value)["_address"]
            fields[name] = value
        fields.update(_numba_type_=own["_numba_type_"], _words=words, _address=words.ctypes.data)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in vars(self)["_numba_type_"].fields)


class _Table(types.Array):
    """An array whose indices are taken as unsigned. Checking each one's sign would cost."""

    def __init__(self, dtype: Any, ndim: int, layout: str) -> None:
        super().__init__(dtype, ndim, layout, name=f"table({dtype}, {ndim}, {layout})")

    def copy(self, dtype: Any = None, ndim: Any = None, layout: Any = None, **_: Any) -> "_Table":
        return _Table(
            dtype or self.dtype, self.ndim if ndim is None else ndim, layout or self.layout
        )

    @property
    def mangling_args(self) -> tuple[str, list[Any]]:
        return "Table", super().mangling_args[1]


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned(part) for part in index])
    return types.uint64 if isinstance(index, types.Integer) else index


def _index_without_sign(operation: Any, kind: Any, standard: Any, *values: Any) -> None:
    @extending.lower_builtin(operation, _Table, kind, *values)
    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        table, index, *rest = signature.args
        unsigned = context.cast(builder, given[1], index, _unsigned(index))
        signature = signature.return_type(table, _unsigned(index), *rest)
        return standard(context, builder, signature, [given[0], unsigned, *given[2:]])


_index_without_sign(operator.getitem, types.Integer, arrayobj.getitem_arraynd_intp)
_index_without_sign(operator.getitem, types.BaseTuple, arrayobj.getitem_array_tuple)
for _kind in (types.Integer, types.BaseTuple):
    _index_without_sign(operator.setitem, _kind, arrayobj.setitem_array, types.Any)


class _StructType(types.Type):
    def __init__(self, title: str, fields: dict[str, Any]) -> None:
        self.title, self.fields = title, fields
        super().__init__(f"{title}{fields}")

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return f"{self.title}{zlib.crc32(self.name.encode())}", ()


extending.register_model(_Table)(extending.models.ArrayModel)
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
        field = kind.fields.get(name)
        return _Table(field.dtype, field.ndim, "C") if isinstance(field, types.Array) else field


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
