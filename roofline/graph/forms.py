"""The form of a node: everything except its names and operands. Equal forms are parsed once."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from roofline.errors import InputError
from roofline.graph.operators import Operator, OperatorKind, get_operator
from roofline.graph.protos import AttributeProto
from roofline.graph.shape_rules import BoundRule, bind_rule
from roofline.graph.toposort import ParsedNode

_MAX_CACHED_FORMS = 1 << 12
_RANDOM_OPS = ("RandomNormal", "RandomUniform", "RandomNormalLike", "RandomUniformLike", "Bernoulli", "Multinomial")
_VALUE_GETTERS: dict[int, Callable[[AttributeProto], Any]] = {
    AttributeProto.INT: lambda attribute: attribute.i,
    AttributeProto.FLOAT: lambda attribute: attribute.f,
    AttributeProto.INTS: lambda attribute: tuple(attribute.ints[:]),
    AttributeProto.FLOATS: lambda attribute: tuple(attribute.floats[:]),
    AttributeProto.STRING: lambda attribute: attribute.s.decode(errors="replace"),
}
_serialize_attribute = AttributeProto.SerializeToString


class NodeForm(msgspec.Struct, frozen=True, eq=False):
    op: str
    operator: Operator
    opset: int
    attributes: Mapping[str, Any]
    rule: BoundRule | None
    is_unknown: bool
    is_foldable: bool  # its outputs are constant if its inputs are
    is_shape_query: bool


_form_cache: dict[tuple[object, ...], NodeForm] = {}


def get_node_form(node: ParsedNode, opsets: Mapping[str, int]) -> NodeForm:
    domain = "" if node.domain == "ai.onnx" else node.domain
    opset, protos, outputs = opsets.get(domain, 1), node.proto.attribute[:], node.outputs
    output_mask = tuple(map(bool, outputs)) if "" in outputs else len(outputs)
    key = (node.op, domain, opset, output_mask, *map(_serialize_attribute, protos))
    if form := _form_cache.get(key):
        return form
    op, attributes = str(node.op), parse_attributes(protos)
    operator = get_operator(domain, op)
    rule = None if domain or "" in outputs else bind_rule(op, opset, protos, attributes, len(outputs))
    is_unknown = operator.kind is OperatorKind.unknown
    is_foldable = not is_unknown and op not in _RANDOM_OPS
    is_shape_query = operator.kind is OperatorKind.shape_query
    form = NodeForm(op, operator, opset, attributes, rule, is_unknown, is_foldable, is_shape_query)
    if not is_unknown:  # the attributes of a plugin can contain its weights
        if len(_form_cache) >= _MAX_CACHED_FORMS:
            _form_cache.clear()
        _form_cache[key] = form
    return form


def parse_attributes(attributes: Iterable[AttributeProto]) -> dict[str, Any]:
    """Convert the attributes that are numbers, lists of numbers or strings to Python values, and skip the others."""
    values = {}
    for attribute in attributes:
        if get_value := _VALUE_GETTERS.get(attribute.type):
            if attribute.ref_attr_name:
                raise InputError(f"attribute '{attribute.name}' is a reference outside a function. Export it again.")
            values[attribute.name] = get_value(attribute)
    return values
