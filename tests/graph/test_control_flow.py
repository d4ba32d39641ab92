import numpy as np
import pytest

from roofline.workload.counts import load_workload
from tests.graphs import save_model

MATMUL_MACS = 8 * 8
IF_TEMPLATE = """(float[1,8] x, bool c) => (float[] y) { %s
    y = If(condition) <then_branch = a () => (float[] t) { t = MatMul(x, w) },
                else_branch = b () => (float[] e) { m = MatMul(x, w)  e = MatMul(m, w) }> }"""
LOOP_TEMPLATE = """(float[1,8] x, int64 n) => (float[] y, float[] all) {
    y, all = Loop(%s, initial_condition, x)
        <body = b (int64 i, bool c, float[] s) => (bool keep_going, float[] next, float[] out) {
        %s  out = MatMul(s, w) }> }"""


def test_if_with_constant_condition_counts_selected_branch(tmp_path):
    path = save_model(tmp_path, IF_TEMPLATE % "size = Size(x)  condition = Equal(size, eight)", w=(8, 8), eight=8)
    assert (load_workload(path).macs, load_workload(path).graph.assumptions) == (MATMUL_MACS, ())
    assert load_workload(path, ["2x8"]).macs == 4 * MATMUL_MACS


def test_if_with_data_dependent_condition_counts_higher_cost_branch(tmp_path):
    workload = load_workload(save_model(tmp_path, IF_TEMPLATE % "condition = Not(c)", w=(8, 8)))
    assert workload.macs == 2 * MATMUL_MACS
    assert "dearer" in workload.graph.assumptions[0]


@pytest.mark.parametrize(
    ("trip_count", "body", "matmul_count", "has_assumption"),
    [
        ("five", "keep_going = Identity(c)  next = Relu(s)", 5, False),
        ("five", "keep_going = Identity(c)  next = Concat<axis=0>(s, x)", 1 + 2 + 3 + 4 + 5, False),
        ('""', "keep_going = Less(i, five)  next = Relu(s)", 6, False),
        ("five", "top = ReduceMax<keepdims=0>(s)  keep_going = Cast<to=9>(top)  next = Relu(s)", 5, True),
    ],
    ids=["invariant", "growing", "counter-dependent condition", "data-dependent condition"],
)
def test_loop_counts_every_iteration(tmp_path, trip_count, body, matmul_count, has_assumption):
    workload = load_workload(
        save_model(tmp_path, LOOP_TEMPLATE % (trip_count, body), w=(8, 8), five=5, initial_condition=True)
    )
    assert (workload.macs, workload.weights, workload.uncounted) == (matmul_count * MATMUL_MACS, 64, ())
    assert bool(workload.graph.assumptions) == has_assumption


def test_unbounded_loop_is_uncounted(tmp_path):
    workload = load_workload(
        save_model(
            tmp_path,
            LOOP_TEMPLATE % ("n", "keep_going = Identity(c)  next = Relu(s)"),
            w=(8, 8),
            initial_condition=True,
        )
    )
    assert [node.op for node in workload.uncounted] == ["Loop"]


def test_long_loop_is_counted_only_if_shapes_are_invariant(tmp_path):
    invariant, growing = (
        load_workload(
            save_model(
                tmp_path,
                LOOP_TEMPLATE % ("trip_count", f"keep_going = Identity(c)  {step}"),
                w=(8, 8),
                trip_count=10**8,
                initial_condition=True,
            )
        )
        for step in ("next = Relu(s)", "next = Concat<axis=0>(s, x)")
    )
    assert (invariant.macs, invariant.uncounted) == (10**8 * MATMUL_MACS, ())
    assert "too many trips" in growing.uncounted[0].reason


def test_scan_counts_every_iteration_and_stacks_outputs(tmp_path):
    text = """(float[1,8] x, float[7,1,8] frames) => (float[] y, float[] all) {
        y, all = Scan(x, frames) <num_scan_inputs = 1, body = b (float[] s, float[] e) => (float[] n, float[] o) {
            m = MatMul(s, w)  n = Add(m, e)  o = Relu(n) }> }"""
    workload = load_workload(save_model(tmp_path, text, w=(8, 8)))
    assert workload.macs == 7 * MATMUL_MACS
    assert [tensor.shape for tensor in workload.graph.outputs] == [(1, 8), (7, 1, 8)]


def test_loop_tracks_growing_sequence(tmp_path):
    text = """(float[1,8] x) => (float[] y) {
        empty = SequenceEmpty()
        list = Loop(three, initial_condition, empty)
            <body = b (int64 i, bool c, seq(float[]) s) => (bool a, seq(float[]) n) {
            a = Identity(c)  m = MatMul(x, w)  n = SequenceInsert(s, m) }>
        joined = ConcatFromSequence<axis=0>(list)  y = MatMul(joined, w) }"""
    workload = load_workload(save_model(tmp_path, text, w=(8, 8), three=3, initial_condition=True))
    assert (workload.macs, workload.uncounted) == (6 * MATMUL_MACS, ())


def test_split_to_sequence_preserves_item_shapes(tmp_path):
    text = """(float[1,24] x) => (float[] y) {
        parts = SplitToSequence<axis=1>(x, sizes)  part = SequenceAt(parts, one)  y = MatMul(part, w) }"""
    workload = load_workload(save_model(tmp_path, text, w=(8, 8), sizes=[16, 8], one=1))
    assert (workload.macs, workload.uncounted) == (MATMUL_MACS, ())


def test_function_call_binds_attributes(tmp_path):
    function = """<domain: "local", opset_import: ["": 17]>
        block <s> (a, k) => (b) { b = Conv<strides: ints = @s>(a, k) }"""
    text = "(float[1,4,8,8] x) => (float[] y) { m = local.block<s=[2,2]>(x, w)  y = local.block<s=[1,1]>(m, w) }"
    assert load_workload(save_model(tmp_path, text, functions=function, w=(4, 4, 1, 1))).macs == 2 * 16 * 16


def test_nonzero_is_counted_at_upper_bound(tmp_path):
    text = """(float[10,8] x, bool[10] keep) => (float[] y) {
        indices = NonZero(keep)  flat = Squeeze(indices, zero)  selected = Gather(x, flat)  y = MatMul(selected, w) }"""
    workload = load_workload(save_model(tmp_path, text, w=(8, 8), zero=np.array([0])))
    assert workload.macs == 10 * MATMUL_MACS
    assert any("bound" in text for text in workload.graph.assumptions)


def test_unknown_operator_leaves_other_nodes_counted(tmp_path):
    text = """(float[1,8] x) => (float[] y) <%s> { a = MatMul(x, w)  b = local.CustomOp(a)  y = MatMul(b, w) }"""
    declared = load_workload(save_model(tmp_path, text % "float[1,8] b", w=(8, 8)))
    assert (declared.macs, [node.op for node in declared.uncounted]) == (2 * MATMUL_MACS, ["CustomOp"])
    undeclared = load_workload(save_model(tmp_path, text % "float[] b", w=(8, 8)))
    assert (undeclared.macs, [node.op for node in undeclared.uncounted]) == (MATMUL_MACS, ["CustomOp", "MatMul"])
