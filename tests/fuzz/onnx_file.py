"""Fuzz the ONNX reader, tracer and projection: `python tests/fuzz/onnx_file.py CORPUS_DIRECTORY`."""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["roofline"]):
    from roofline import InputError, project
    from roofline.hardware.loader import load_device

DEVICE = load_device("xavier_nx")


def main():
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:

        def project_fuzzed_model(data):
            Path(file.name).write_bytes(data)
            with contextlib.suppress(InputError):
                project(file.name, DEVICE).to_dicts()

        atheris.Setup(sys.argv, project_fuzzed_model)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
