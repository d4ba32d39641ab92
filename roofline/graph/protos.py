"""ONNX's protobuf classes, loaded without importing the `onnx` package.

That import takes longer than the analysis of most models, so this package defers it until a node needs onnx's code.
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING

from google.protobuf.internal import api_implementation

_GENERATED_MODULE = "onnx.onnx_ml_pb2"


def _load_generated_module() -> ModuleType:
    """Execute onnx's generated module. upb has one class per message type, so a later `import onnx` gets the same."""
    if "onnx" not in sys.modules and api_implementation.Type() == "upb" and (package := find_spec("onnx")):
        spec = PathFinder.find_spec(_GENERATED_MODULE, package.submodule_search_locations)
        if spec and spec.loader:
            module = module_from_spec(spec)
            spec.loader.exec_module(module)
            return module
    return import_module("onnx")


if TYPE_CHECKING:
    from onnx import AttributeProto as AttributeProto
    from onnx import FunctionProto as FunctionProto
    from onnx import GraphProto as GraphProto
    from onnx import ModelProto as ModelProto
    from onnx import NodeProto as NodeProto
    from onnx import SparseTensorProto as SparseTensorProto
    from onnx import TensorProto as TensorProto
    from onnx import ValueInfoProto as ValueInfoProto
else:
    _module = _load_generated_module()
    AttributeProto = _module.AttributeProto
    FunctionProto = _module.FunctionProto
    GraphProto = _module.GraphProto
    ModelProto = _module.ModelProto
    NodeProto = _module.NodeProto
    SparseTensorProto = _module.SparseTensorProto
    TensorProto = _module.TensorProto
    ValueInfoProto = _module.ValueInfoProto
