"""Short forms of node names, for tables that must fit a terminal."""


def shorten_node_name(name: str, op: str) -> str:
    """Return the module path of a node that PyTorch exported, or else `name`.

    `/backbone/layer1/layer1.0/conv1/Conv` becomes `backbone.layer1.0.conv1`. The exporter repeats a container's name
    in its children's, and appends the operator, which the table shows as `op`.
    """
    if not name.startswith("/"):
        return name
    components = name[1:].split("/")
    if len(components) > 1 and components[-1] == op.partition("+")[0]:
        components.pop()
    children = [*components[1:], ""]
    return (
        ".".join(part for part, child in zip(components, children, strict=True) if not child.startswith(f"{part}."))
        or name
    )


def format_fused_ops(op: str) -> str:
    """Return `Conv + BatchNorm` for `Conv+BatchNormalization`, which may wrap between the operators."""
    return op.replace("Normalization", "Norm").replace("+", " + ")
