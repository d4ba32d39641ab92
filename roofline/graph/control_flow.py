"""Inline the subgraphs of If, Loop and Scan into the flat node list."""

from collections.abc import Callable, Sequence
from copy import replace
from itertools import chain, repeat
from typing import NamedTuple

import msgspec

from roofline.errors import InputError
from roofline.graph.builder import GraphBuilder, Scope
from roofline.graph.forms import parse_attributes
from roofline.graph.ir import Node, Operands, Tensor
from roofline.graph.limits import MAX_UNROLLED_ITERATIONS
from roofline.graph.protos import GraphProto, NodeProto, TensorProto
from roofline.graph.source import SourceGraph
from roofline.graph.toposort import get_node_name, parse_nodes
from roofline.graph.validation import ShapeError

_UNBOUNDED_TRIP_COUNT = 2**31 - 1  # exporters encode a while loop as at least this many iterations


class _UnrolledLoop(NamedTuple):
    final_results: list[Tensor]
    iterations: int
    is_exact: bool  # False if `iterations` is an upper bound
    all_outputs: list[Tensor]  # of every iteration


class ControlFlowTracer(msgspec.Struct, frozen=True):
    """Traces the control-flow node `proto`."""

    builder: GraphBuilder
    trace_subgraph: Callable[[GraphProto, Scope, Operands], list[Tensor]]  # adds its nodes to `builder`
    compute_cost: Callable[[Node], int]
    source: SourceGraph
    proto: NodeProto
    inputs: Operands
    scope: Scope

    @property
    def name(self) -> str:
        return self.scope.name_prefix + get_node_name(self.proto)

    def trace_if(self) -> list[Tensor]:
        """Trace the branch that a constant condition selects, or the higher-cost branch for a data-dependent one."""
        branches = [self._get_subgraph("then_branch", 0), self._get_subgraph("else_branch", 0)]
        condition = self.inputs[0] if self.inputs else None
        if condition and (is_true := self._evaluate_condition(condition)) is not None and not condition.bounded:
            if condition not in self.builder.constants.initializers:  # a parser cannot evaluate it
                self._add_untraced_branch(branches[is_true])
            return self.trace_subgraph(branches[not is_true], self.scope, ())

        traces, errors = [], []
        for branch in branches:
            try:
                traces.append(self._trace_detached(branch, ()))
            except ShapeError as error:  # this branch handles another input size
                errors.append(error)
                self._add_untraced_branch(branch)
        if not traces:
            raise errors[0]
        traces.sort(key=lambda trace: self._get_branch_sort_key(trace[0]), reverse=True)
        for index, (nodes, _) in enumerate(traces):
            self.builder.append_nodes(nodes, repeats=int(index == 0))
        results = [branch_outputs for _, branch_outputs in traces]
        outputs = [_merge_outputs(name, tensors) for name, *tensors in zip(self.proto.output, *results, strict=False)]
        assumption = f"The data decides the branch of If '{self.name}'. The dearer one is counted."
        return self._add_control_node([*chain(*results)], outputs, assumption)

    def trace_loop(self) -> list[Tensor]:
        """Trace the body once and repeat it, or unroll the loop if its shapes change between iterations."""
        constants = self.builder.constants
        trip_count, condition, *states = (*self.inputs, None, None)[: max(len(self.inputs), 2)]
        body = self._get_subgraph("body", 2 + len(states))
        count = constants.evaluate_constant(trip_count)
        iterations = None
        if count is not None and count.size and count.flat[0] < _UNBOUNDED_TRIP_COUNT:
            iterations = max(int(count.flat[0]), 0)
        starts = True if condition is None else self._evaluate_condition(condition)
        if starts is False:
            iterations = 0

        # Most loops do the same work in every iteration, so one iteration with unknown values represents all.
        body_inputs = (Tensor("trip", TensorProto.INT64, ()), constants.add_scalar(True), *map(_make_variable, states))
        nodes, (next_condition, *results) = self._trace_detached(body, body_inputs)
        is_invariant = _have_same_shapes(states, results)
        is_static = is_invariant and not any(output.bounded for node in nodes for output in node.outputs)
        never_breaks = condition is None or (starts and self._evaluate_condition(next_condition))
        if iterations == 0 or (is_static and never_breaks and iterations is not None):
            self.builder.append_nodes(nodes, iterations)
            return self._add_loop_node([next_condition], results, len(states), iterations)

        if loop := self._unroll_loop(body, iterations, condition, states, trip_count is None or count is not None):
            return self._add_loop_node(
                loop.all_outputs, loop.final_results, len(states), loop.iterations, loop.is_exact
            )
        if iterations is not None and is_invariant:
            self.builder.append_nodes(nodes, iterations)
            return self._add_loop_node([next_condition], results, len(states), iterations, is_exact=False)
        self.builder.append_nodes(nodes, 1)
        outputs = [Tensor(name, 0, None, bounded=True) for name in self.proto.output]
        for index, state, result in zip(range(len(outputs)), states, results, strict=False):
            if _have_same_shapes([state], [result]):
                outputs[index] = _make_variable(result)
        cause = (
            "the data decides its trip count" if iterations is None else "its shapes change on each of too many trips"
        )
        reason = f"{cause}, so its body is counted once"
        return self._add_control_node([next_condition, *results], outputs, uncounted_reason=reason)

    def trace_scan(self) -> list[Tensor]:
        attributes, inputs = parse_attributes(self.proto.attribute), self.inputs
        state_count = len(inputs) - attributes.get("num_scan_inputs", 0)
        scanned = [tensor for tensor in inputs[state_count:] if tensor and tensor.shape]
        if self.scope.opsets.get("", 1) < 9 or not scanned or len(scanned) != len(inputs) - state_count:
            return list(self.builder.add_node(parse_nodes([self.proto])[0], inputs, self.scope))
        input_axes = chain(attributes.get("scan_input_axes", ()), repeat(0))
        axes = [axis % len(tensor.dims) for tensor, axis in zip(scanned, input_axes, strict=False)]
        slices = [
            Tensor(tensor.name, tensor.dtype, tensor.dims[:axis] + tensor.dims[axis + 1 :], bounded=tensor.bounded)
            for tensor, axis in zip(scanned, axes, strict=True)
        ]
        iterations = scanned[0].dims[axes[0]]
        body = self._get_subgraph("body", len(inputs))
        nodes, results = self._trace_detached(body, (*map(_make_variable, inputs[:state_count]), *slices))
        self.builder.append_nodes(nodes, iterations)
        return self._add_loop_node([], results, state_count, iterations, axes=attributes.get("scan_output_axes", ()))

    def _add_untraced_branch(self, branch: GraphProto) -> None:
        self.source.add_untraced_nodes(branch.node, branch.initializer, self.scope)

    def _unroll_loop(
        self,
        body: GraphProto,
        limit: int | None,
        condition: Tensor | None,
        states: Sequence[Tensor | None],
        exact: bool,
    ) -> _UnrolledLoop | None:
        """Trace up to `limit` iterations one by one. Return None if unrolling adds no information.

        `exact` is False if the trip count is data-dependent.
        """
        checkpoint, index, add_scalar = self.builder.checkpoint(), 0, self.builder.constants.add_scalar
        results: list[Tensor] = []
        all_outputs: list[Tensor] = []
        previous_states = states
        while index != limit and (continues := condition is None or self._evaluate_condition(condition)) is not False:
            exact = exact and continues is True
            is_unbounded = limit is None and (not exact or condition is None)
            has_converged = index > 0 and _have_same_shapes(previous_states, results)
            if is_unbounded or (not exact and has_converged) or index == MAX_UNROLLED_ITERATIONS:
                self.builder.rollback(checkpoint)
                return None
            outputs = self.trace_subgraph(body, self.scope, (add_scalar(index), add_scalar(True), *states))
            next_condition, *results = outputs
            previous_states, states, condition = states, results[: len(states)], condition and next_condition
            all_outputs += outputs
            index += 1
        return _UnrolledLoop(results, index, exact, all_outputs) if index else None

    def _add_loop_node(
        self,
        dependencies: list[Tensor],
        results: list[Tensor],
        state_count: int,
        iterations: int,
        is_exact: bool = True,
        axes: Sequence[int] = (),
    ) -> list[Tensor]:
        """Return the final states, followed by the per-iteration results stacked along `axes`."""
        outputs = [_make_variable(result) for result in results[:state_count]]
        for result, axis in zip(results[state_count:], chain(axes, repeat(0)), strict=False):
            axis %= len(result.dims) + 1
            shape = None if result.shape is None else (*result.dims[:axis], iterations, *result.dims[axis:])
            outputs.append(Tensor(result.name, result.dtype, shape, bounded=result.bounded or not is_exact))
        assumption = f"Loop '{self.name}' may stop early. It is counted at its bound of {iterations} trips."
        return self._add_control_node([*dependencies, *results], outputs, "" if is_exact else assumption)

    def _add_control_node(
        self, dependencies: list[Tensor], outputs: list[Tensor], assumption: str = "", uncounted_reason: str = ""
    ) -> list[Tensor]:
        inputs = (*self.inputs, *dependencies)
        self.builder.add_control_node(self.name, self.proto.op_type, inputs, outputs, assumption, uncounted_reason)
        return outputs

    def _trace_detached(self, graph: GraphProto, inputs: Operands) -> tuple[list[Node], list[Tensor]]:
        """Return the nodes and outputs of `graph`, and leave the builder's node list unchanged."""
        checkpoint = self.builder.checkpoint()
        try:
            outputs = self.trace_subgraph(graph, self.scope, inputs)
        finally:
            nodes = self.builder.rollback(checkpoint)
        return nodes, outputs

    def _get_subgraph(self, attribute_name: str, input_count: int) -> GraphProto:
        for attribute in self.proto.attribute:
            graph: GraphProto = attribute.g
            has_signature = len(graph.input) == input_count and len(graph.output) >= len(self.proto.output)
            if attribute.name == attribute_name and has_signature:
                return graph
        op = self.proto.op_type
        raise InputError(f"node '{self.name}' ({op}) has no matching {attribute_name}. Export the model again.")

    def _get_branch_sort_key(self, nodes: list[Node]) -> tuple[int, int]:
        return sum(self.compute_cost(node) * node.repeats for node in nodes), len(nodes)

    def _evaluate_condition(self, tensor: Tensor) -> bool | None:
        value = self.builder.constants.try_evaluate_constant(tensor)
        return bool(value.flat[0]) if value is not None and value.size else None


def _merge_outputs(name: str, branch_outputs: list[Tensor]) -> Tensor:
    """Return an If output with the largest shape among `branch_outputs`."""
    largest = max(branch_outputs, key=lambda tensor: (tensor.shape is None, tensor.elements))
    bounded = any(tensor.shape != largest.shape or tensor.bounded for tensor in branch_outputs)
    return Tensor(name, largest.dtype, largest.shape, bounded=bounded, item_shapes=largest.item_shapes)


def _have_same_shapes(states: Sequence[Tensor | None], results: Sequence[Tensor]) -> bool:
    pairs = zip(states, results, strict=False)
    return all(old and (old.shape, old.item_shapes) == (new.shape, new.item_shapes) for old, new in pairs)


def _make_variable(tensor: Tensor | None) -> Tensor:
    return replace(tensor, constant=False) if tensor else Tensor("", 0, None)
