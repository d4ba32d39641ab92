"""Store the parsed YAML files and the analysed graphs of the bundled data in `roofline/_precomputed/`.

    python -m tools.precompute

Building the package runs this. After a change to the analysis, a checkout gives the same results without it, slower.
"""

import pickle
from functools import partial
from pathlib import Path

from roofline.backends.registry import get_backend, list_runtimes, resolve_target
from roofline.catalog.resolver import list_catalogue, load_model
from roofline.hardware.loader import list_bundled_devices, load_device
from roofline.hardware.target import Target
from roofline.io.files import read_text, replace_file
from roofline.io.precomputed import PRECOMPUTED_DIRECTORY
from roofline.io.yaml import DOCUMENTS_KEY, parse_mapping
from roofline.parallel import count_available_cores, map_tasks
from roofline.projection.stored_analysis import (
    compute_analysis_key,
    create_stored_analysis,
    get_section_key,
    serialize_section,
)
from roofline.workload.counts import load_workload


def write_precomputed(output_directory: Path = PRECOMPUTED_DIRECTORY) -> None:
    paths = [*list_catalogue().values(), *list_bundled_devices().values()]
    documents = {read_text(path): parse_mapping(read_text(path), path) for path in paths}
    replace_file(documents_path := output_directory / f"{DOCUMENTS_KEY}.pickle", pickle.dumps(documents))
    write = partial(write_analysis, output_directory=output_directory)
    written = {documents_path, *map_tasks(write, list(list_catalogue().values()), count_available_cores())}
    for path in set(output_directory.iterdir()) - written:
        path.unlink()


def write_analysis(card_path: Path, output_directory: Path) -> Path:
    """Store the model's workload, and its plans for `_list_targets`, unless they exist."""
    model = load_model(card_path)
    output_path = output_directory / f"{compute_analysis_key(model.path, model.card.inputs)}.pickle"
    if output_path.exists():
        return output_path
    workload, targets_by_runtime = load_workload(model.path, model.card.inputs), _list_targets()
    graph, build_target = workload.graph, targets_by_runtime["tensorrt"][0]
    get_backend(build_target).find_unsupported_nodes(graph, build_target)  # the only reader of `graph.source`
    analysis = create_stored_analysis(workload)
    for targets in targets_by_runtime.values():
        backend = get_backend(targets[0])
        plans = {backend.get_plan_key(target): backend.plan_kernels(graph, target) for target in targets}
        for target in targets:
            backend.find_unsupported_nodes(graph, target)
            backend.list_notes(graph, target)
        graph_cache = {name: vars(graph).pop(name) for name in vars(graph).keys() - analysis.graph_cache.keys()}
        analysis.sections[get_section_key(backend)] = serialize_section(graph, plans, graph_cache)
    replace_file(output_path, pickle.dumps(analysis))
    return output_path


def _list_targets() -> dict[str, list[Target]]:
    """Return each device in its default precision, by runtime. A GPU is listed only with its default runtime."""
    targets: dict[str, list[Target]] = {}
    for device in map(load_device, list_bundled_devices()):
        for runtime in list_runtimes(device)[: 1 if device.gpu else None]:
            targets.setdefault(runtime, []).append(resolve_target(device, runtime=runtime))
    return targets


if __name__ == "__main__":
    from tools import precompute  # worker processes cannot import a function of `__main__`

    precompute.write_precomputed()
