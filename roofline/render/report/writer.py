"""Writing a report and its charts to files."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from roofline.arguments import ensure_list
from roofline.catalog.resolver import Models, load_model, resolve_model_files
from roofline.errors import InputError
from roofline.hardware.device import Device
from roofline.hardware.loader import DeviceNames
from roofline.io.files import replace_file
from roofline.io.outputs import validate_outputs
from roofline.options import ExecutionOptions, RankOptions
from roofline.render.document import Chart, Document
from roofline.render.html import render_html
from roofline.render.markdown import render_markdown
from roofline.render.report.comparison import compare_models
from roofline.selection.records import Ranking

_HTML_SUFFIXES, _MARKDOWN_SUFFIXES = (".html", ".htm"), (".md", ".markdown")


class Report(Ranking):
    """The ranking that a report shows, and the files that were written: the report, then any charts."""

    def __init__(self, ranking: Ranking, files: Iterable[Path]) -> None:
        super().__init__(ranking, ranking.groups, ranking.notes, ranking.constraints)
        vars(self).update(vars(ranking))
        self.files = list(files)


def write_comparison(
    models: Models | None,
    device_names: DeviceNames | None,
    options: RankOptions,
    execution: ExecutionOptions,
    output_path: Path,
    chart_directory: Path | None,
    title: str | None,
) -> Report:
    _validate_output_paths(output_path, chart_directory)  # first, so that an invalid path fails fast
    input_paths = _list_input_paths(models, device_names, options)
    validate_outputs({"--out": output_path, "--charts": chart_directory}, input_paths)
    comparison = compare_models(models, device_names, options, execution)
    if not comparison.sections:
        if not comparison.ranking.errors:
            notes = " ".join(comparison.ranking.notes)
            raise InputError(notes or "`models` is empty. Pass one or more models, or None for the catalogue.")
        return Report(comparison.ranking, [])
    from roofline.render.report.compose import compose_document  # imports Matplotlib

    document = compose_document(comparison, title)
    return Report(comparison.ranking, write_document(document, output_path, chart_directory, input_paths=input_paths))


def write_document(
    document: Document,
    output_path: Path,
    chart_directory: Path | None = None,
    include_png: bool = True,
    input_paths: Iterable[Path] = (),
) -> list[Path]:
    """Render all files, then write the charts and lastly `output_path`. Return the paths, `output_path` first."""
    document, chart_directory = _assign_file_names(document), _resolve_chart_directory(output_path, chart_directory)
    contents: dict[Path, str | bytes] = {}
    for block in document.blocks:
        if chart_directory and isinstance(block, Chart):
            contents[chart_directory / f"{block.name}.svg"] = block.svg
            if include_png and block.render_png:
                contents[chart_directory / f"{block.name}.png"] = block.render_png()
    chart_paths = list(contents)
    if chart_directory and output_path.suffix.lower() in _MARKDOWN_SUFFIXES:
        relative_directory = Path(os.path.relpath(chart_directory, output_path.parent)).as_posix()
        contents[output_path] = render_markdown(document, relative_directory)
    else:
        contents[output_path] = render_html(document)
    validate_outputs({"--out": output_path} | {f"The chart {path.name}": path for path in chart_paths}, input_paths)
    for path, content in contents.items():
        replace_file(path, content)
    return [output_path, *chart_paths]


def _list_input_paths(models: Models | None, device_names: DeviceNames | None, options: RankOptions) -> list[Path]:
    """Return the user's files that the run reads. The ranking reports a model that cannot be read."""
    names = [*ensure_list(device_names), *ensure_list(options.accuracy)]
    paths = [Path(name) for name in names if not isinstance(name, Device)]
    for path in resolve_model_files([*ensure_list(models), *ensure_list(options.detector)], []):
        paths.append(path)
        with suppress(InputError):
            model = load_model(path)
            paths += [model.path] if model.is_bundled else model.list_paths()
    return paths


def _validate_output_paths(output_path: Path, chart_directory: Path | None) -> None:
    if output_path.is_dir():
        raise InputError(f"--out {output_path} is a directory. Pass a file, such as {output_path / 'report.html'}.")
    if output_path.suffix.lower() not in _HTML_SUFFIXES + _MARKDOWN_SUFFIXES:
        raise InputError(f"--out {output_path} has an unsupported suffix. Use .html or .md.")
    chart_directory = _resolve_chart_directory(output_path, chart_directory)
    if chart_directory and chart_directory.exists() and not chart_directory.is_dir():
        raise InputError(f"The chart directory {chart_directory} is a file. Pass a directory with --charts.")


def _resolve_chart_directory(output_path: Path, chart_directory: Path | None) -> Path | None:
    is_markdown = output_path.suffix.lower() in _MARKDOWN_SUFFIXES
    return chart_directory or (output_path.with_name(f"{output_path.stem}-charts") if is_markdown else None)


def _assign_file_names(document: Document) -> Document:
    """Make each chart's name a safe and unique file name: it contains user-defined device and data set names."""
    blocks, name_counts = [], Counter[str]()
    for block in document.blocks:
        if isinstance(block, Chart):
            name = re.sub(r"[^a-z0-9_]+", "-", block.name.lower())[:80].strip("-")
            name_counts[name] += 1
            block = block._replace(name=name if name_counts[name] == 1 else f"{name}.{name_counts[name]}")
        blocks.append(block)
    return document._replace(blocks=blocks)
