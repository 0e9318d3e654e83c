"""The Python process that ncnn's wheel needs around it. It runs with no site packages.

python child.py MODULE WORKER MODEL

It hands the worker's library the binding of native/ncnn/ncnn_abi.hpp.
"""

import ctypes
import gc
import importlib.util
import os
import sys
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any

_AS_IT_IS = 1  # Makes `extract` leave a tensor packed.


class Mat(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("refcount", c_void_p),
        ("elemsize", c_size_t),
        ("elempack", c_int),
        ("allocator", c_void_p),
        *((name, c_int) for name in ("dims", "w", "h", "d", "c")),
        ("cstep", c_size_t),
        ("n", c_int),
        ("nstep", c_size_t),
    )


class Binding:
    def __init__(self, ncnn: Any) -> None:
        self._ncnn, self._net, self._mat = ncnn, ncnn.Net(), ncnn.Mat()
        # With its own pools, ncnn would copy each result out of them.
        self._blobs, self._workspace = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()
        self._extractor: Any = None

    def layer(self, kind: bytes) -> int:
        made = self._ncnn.create_layer(kind.decode())
        return 1 + bool(made.support_packing) if made else 0

    def load(self, graph: bytes, weights: int, size: int, threads: int, halves: int) -> bool:
        options = self._net.opt
        options.num_threads, options.blob_allocator, options.workspace_allocator = threads, self._blobs, self._workspace
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = bool(halves)
        if self._net.load_param_mem(graph) != 0:
            return False
        self._net.load_model_mem(ctypes.string_at(weights, size))
        return True

    def begin(self) -> bool:
        self._extractor = self._net.create_extractor()
        return True

    def input(self, blob: bytes, address: int) -> bool:
        mat = Mat.from_address(address)
        shape = (mat.w, mat.h, mat.d, mat.c) if mat.dims == 4 else (mat.w, mat.h, mat.c)[: mat.dims]
        self._mat.create(shape, elemsize=mat.elemsize, elempack=mat.elempack, n=mat.n, allocator=self._blobs)
        return self._hand_over(self._extractor.input(blob, self._mat), address)

    def extract(self, blob: bytes, address: int | None) -> bool:
        return self._hand_over(self._extractor.extract(blob, self._mat, _AS_IT_IS), address)

    def _hand_over(self, code: int, address: int | None) -> bool:
        if address:
            # The module shows no packed tensor's memory. A pybind11 object begins with the address of its C++ object.
            wrapped = c_void_p.from_address(id(self._mat) + object.__basicsize__)
            ctypes.memmove(address, wrapped, ctypes.sizeof(Mat))
        self._mat.release()
        return code == 0


def _end(failure: Any) -> None:
    print(repr(failure.exc_value), flush=True)
    os.abort()


def serve(module: str, worker: str, model: str) -> None:
    spec = importlib.util.spec_from_file_location("ncnn", module)
    assert spec
    assert spec.loader
    ncnn = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(ncnn)
    binding = Binding(ncnn)

    def callback(function: Callable[..., int], *arguments: Any) -> Any:
        return ctypes.PYFUNCTYPE(c_int, *arguments)(function)

    functions = [
        callback(binding.layer, c_char_p),
        callback(binding.load, c_char_p, c_void_p, c_size_t, c_int, c_int),
        callback(binding.begin),
        callback(binding.input, c_char_p, c_void_p),
        callback(binding.extract, c_char_p, c_void_p),
    ]
    table = (c_void_p * len(functions))(*(ctypes.cast(function, c_void_p) for function in functions))
    sys.unraisablehook = _end  # Otherwise a function that raises would return any value.
    gc.disable()
    ctypes.PyDLL(worker).mkb_serve_through(table, model.encode())


if __name__ == "__main__":
    serve(*sys.argv[1:])
