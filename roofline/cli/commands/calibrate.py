from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from roofline.cli.options import FormatOption, OutputFormat, Runtime
from roofline.errors import InputError

_OPTIONS_BY_METHOD = {
    "--local": {"--out", "--device", "--threads", "--seconds"},
    "--kit": {"--device", "--precision"},
    "--from": {"--out", "--device", "--model", "--mode", "--precision", "--runtime", "--runtime-version", "FILE"},
}


def calibrate(
    files: Annotated[list[Path] | None, Argument(metavar="[FILE]...", help="Additional files for --from.")] = None,
    local: Annotated[bool, Option("--local", help="Time probe graphs on this machine's CPU.")] = False,
    kit: Annotated[Path | None, Option(metavar="DIR", help="Write probes and a script to run on a device.")] = None,
    sources: Annotated[
        list[Path] | None,
        Option("--from", metavar="PATH", help="A kit's directory, trtexec logs or profiles, or a CSV of latencies."),
    ] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="Device file to write or update.")] = None,
    device: Annotated[
        str | None, Option("--device", "-d", metavar="DEVICE", help="Base device: a bundled id or a YAML file.")
    ] = None,
    models: Annotated[
        list[str] | None, Option("--model", metavar="MODEL", help="Path of the timed models, for --from. Repeatable.")
    ] = None,
    mode: Annotated[str | None, Option(metavar="MODE", help="Power mode of the timings that do not state one.")] = None,
    precision: Annotated[
        str | None, Option(metavar="NAME", help="Precision of the kit or the timings: fp32, fp16 or int8.")
    ] = None,
    runtime: Runtime = None,
    runtime_version: Annotated[
        str | None,
        Option(metavar="VERSION", help="The runtime's release, such as 8.5, for timings that do not state one."),
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", help="Thread count for --local. Default: one per core.")] = None,
    seconds: Annotated[
        float | None, Option(metavar="SECONDS", help="Duration of --local's measurement. Default: 120.")
    ] = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """Fit a device file to timings from real hardware."""
    import roofline
    from roofline.cli.output import print_results, show_progress
    from roofline.render.views.calibrate import build_calibration_view, build_kit_view

    methods = [flag for flag, value in (("--local", local), ("--kit", kit), ("--from", sources)) if value]
    if len(methods) != 1:
        raise InputError("Pass one of --local (this machine), --kit DIR (another device) and --from PATH (timings).")
    (method,) = methods
    values: dict[str, object] = {"--out": out, "--device": device, "--model": models, "--mode": mode}
    values |= {"--precision": precision, "--runtime": runtime, "--threads": threads, "--seconds": seconds}
    values |= {"--runtime-version": runtime_version, "FILE": files or None}
    for flag, value in values.items():
        if value is not None and flag not in _OPTIONS_BY_METHOD[method]:
            raise InputError(f"{flag} is incompatible with {method}. Remove it.")
    if not local and device is None:
        raise InputError(f"{method} needs --device: a device id. `roofline devices` lists them.")
    if kit and device:
        kits = roofline.write_kit(kit, device, precision=precision)
        print_results(kits, output_format, lambda: build_kit_view(kits[0]))
        return
    if out is None:
        raise InputError(f"{method} needs --out: the device file to write, such as mine.yaml.")
    with show_progress("Calibrating") as progress:
        if sources and device:
            paths = [*sources, *(files or ())]
            results = roofline.calibrate(
                paths,
                device,
                out,
                models=models or (),
                mode=mode,
                precision=precision,
                runtime=runtime,
                runtime_version=runtime_version,
            )
        else:
            results = roofline.calibrate_local(out, device=device, threads=threads, seconds=seconds, progress=progress)
    print_results(results, output_format, lambda: build_calibration_view(results[0]))
