"""The calibration kit: probes and a shell script, for a device that cannot install this package."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import msgspec

from roofline.arguments import parse_arguments, parse_path, parse_string
from roofline.backends.registry import list_runtimes, resolve_target
from roofline.calibration.probes.builder import MIN_OPSET
from roofline.calibration.probes.gpu import list_gpu_probes
from roofline.calibration.probes.typed import convert_probe
from roofline.calibration.records import Kit
from roofline.errors import InputError
from roofline.hardware.capabilities import get_max_tensorrt_opset
from roofline.hardware.loader import DeviceName, load_device
from roofline.io.files import StrPath
from roofline.io.schema import FileSchema, decode_record
from roofline.io.yaml import read_yaml
from roofline.results import Results

MANIFEST_NAME = "kit.yaml"
RESULTS_DIRECTORY = "results"


class Manifest(FileSchema, kw_only=True, frozen=True):
    format: Literal[1]
    device: str
    probes: tuple[Annotated[str, msgspec.Meta(pattern=r"^\w{1,64}$")], ...]


@parse_arguments(folder=parse_path, precision=parse_string)
def write_kit(folder: StrPath, device: DeviceName, *, precision: str | None = None) -> Results[Kit]:
    """Write a kit for `device` to the new directory `folder`. Pass it to `calibrate` after running its `run.sh`."""
    folder, kit_device = Path(folder), load_device(device)
    if "tensorrt" not in list_runtimes(kit_device):
        raise InputError(f"{kit_device.name} has no GPU, but the kit runs trtexec. Use --local or --from CSV.")
    if (get_max_tensorrt_opset(kit_device) or MIN_OPSET) < MIN_OPSET:
        raise InputError(f"{kit_device.name} lacks opset {MIN_OPSET} (TensorRT 7) for the probes. Use --from CSV.")
    target, probes = resolve_target(kit_device, runtime="tensorrt", precision=precision), list_gpu_probes()
    names = tuple(probe.name for probe in probes)
    script = Path(__file__).with_name("run.sh").read_text()
    manifest = Manifest(format=1, device=kit_device.name, probes=names)
    files = {
        MANIFEST_NAME: msgspec.json.format(msgspec.json.encode(manifest)),
        "run.sh": script.replace("@PROBES@", " ".join(names)).replace("@PRECISION@", target.precision).encode(),
    }
    for probe in probes:
        model = probe.build()
        files[f"probes/{probe.name}.onnx"] = model.SerializeToString()
        if target.precision != "fp32":
            files[f"typed/{probe.name}.onnx"] = convert_probe(model, target.precision).SerializeToString()
    _write_directory(folder, files)
    return Results([Kit(str(folder), kit_device.name, target.precision, names, bytes=sum(map(len, files.values())))])


def read_manifest(directory: Path) -> Manifest:
    return decode_record(read_yaml(directory / MANIFEST_NAME), Manifest, directory / MANIFEST_NAME)


def _write_directory(directory: Path, files: dict[str, bytes]) -> None:
    """Write all of `files` or none, and refuse a non-empty `directory`, which may contain earlier results."""
    destination = directory.resolve()
    try:
        if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
            raise InputError(f"{directory}: is not an empty directory. Pass a new one as --kit.")
        destination.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=destination) as name:
            staging = Path(name)
            for relative_path, content in files.items():
                (staging / relative_path).parent.mkdir(exist_ok=True)
                (staging / relative_path).write_bytes(content)
            (staging / "run.sh").chmod(0o755)
            for entry in sorted(staging.iterdir(), key=Path.is_file):  # the probes precede the script that runs them
                entry.rename(destination / entry.name)
    except OSError as error:
        raise InputError(f"{directory}: cannot be written: {error.strerror}.") from None
