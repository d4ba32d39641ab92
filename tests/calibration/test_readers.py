import json
import random
from pathlib import Path

import pytest

from roofline import InputError
from roofline.calibration.readers.table import read_table
from roofline.calibration.readers.tegrastats import parse_power_mode, parse_tegrastats, summarize_readings
from roofline.calibration.readers.timing import MAX_MS, MIN_MS, read_log_text
from roofline.calibration.readers.trtexec import parse_log, parse_profile
from tests.calibration.mocks import build_tegrastats_line, build_trtexec_log

LOG_PATH = Path("run.log")


@pytest.mark.parametrize(
    ("name", "latency_ms", "precision", "inputs", "sm_count"),
    [
        ("trt7_jetson_resnet50_int8", 3.03919, "int8", (), None),
        ("trt8001_nano_lane_fp32", 89.353, "fp32", ("1x3x288x800",), 1),
        ("trt8601_rtx3080_resnet50_int8", 0.275391, "", ("1x3x224x224",), 68),  # its FP32 is not the engine's
    ],
)
def test_parse_log_reads_real_logs(shared, name, latency_ms, precision, inputs, sm_count):
    path = shared / "logs" / f"{name}.log"
    (timing,) = parse_log(read_log_text(path), path)
    assert (timing.latency_ms, timing.precision, timing.inputs) == (latency_ms, precision, inputs)
    assert (timing.gpu_info and timing.gpu_info.sm_count) == sm_count


def test_parse_profile_reads_real_profiles_and_rejects_other_json(shared):
    profiles = sorted((shared / "logs").glob("*.profile.json"))
    assert profiles
    for path in profiles:
        layers = json.loads(path.read_text())[1:]
        total = sum(layer.get("medianMs", layer["averageMs"]) for layer in layers)
        assert parse_profile(read_log_text(path), path).latency_ms == pytest.approx(total)
    for path in (*(shared / "logs").glob("*.layers.json"), *(shared / "logs").glob("*.metadata.json")):
        with pytest.raises(InputError, match="--exportProfile"):
            parse_profile(read_log_text(path), path)


def test_parse_tegrastats_reads_real_logs(shared):
    nx, tx2 = (parse_tegrastats(read_log_text(shared / f"logs/tegrastats_{name}.log")) for name in ("xavier_nx", "tx2"))
    assert nx[0] == (22, None, 38, 5542)
    assert tx2[0] == (None, None, 41, 3624)
    assert summarize_readings(tx2).module_w is None  # the log has no GPU load


def test_summarize_readings_uses_busy_samples():
    text = build_tegrastats_line(0, 114, 2000) * 9 + build_tegrastats_line(99, 1122, 9500)
    assert summarize_readings(parse_tegrastats(text)) == (1122, 9.5, 47.5)
    assert parse_tegrastats("RAM 1/2MB GR3D_FREQ 99%@[611,611] gpu@50.1C")[0] == (99, 611, 50.1, None)
    assert parse_tegrastats(build_tegrastats_line(969))[0].gpu_percent is None
    assert parse_power_mode("NV Fan Mode:quiet\nNV Power Mode: MODE_15W_6CORE\n2\n") == "MODE_15W_6CORE"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (build_trtexec_log(status="FAILED", extra_lines=["[E] [TRT] Out of memory"]), r"failed \(Out of memory\)"),
        (build_trtexec_log(status=""), "truncated"),
        (build_trtexec_log() + build_trtexec_log(status=""), "run 2: is truncated"),
        (build_trtexec_log()[50:], "log is incomplete"),
        (build_trtexec_log(extra_lines=["DLACore: 0"]), "DLA"),
        (build_trtexec_log(extra_lines=["Inference Streams: 4"]), "4 streams"),
        (build_trtexec_log(extra_lines=["Sparsity: Forced"]), "sparsity"),
        (build_trtexec_log(precision="FP32+BF16"), "BF16"),
        (build_trtexec_log(latency_ms=0), "latency must be"),
        (build_trtexec_log().replace("GPU Compute Time: min", ""), "no GPU compute time"),
    ],
)
def test_parse_log_rejects_unusable_log_with_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_log(text, LOG_PATH)


def test_read_log_text_accepts_bom_and_crlf_and_rejects_utf16(tmp_path):
    path = tmp_path / "run.log"
    path.write_text(build_trtexec_log(), encoding="utf-8-sig", newline="\r\n")
    assert parse_log(read_log_text(path), path) == parse_log(build_trtexec_log(), path)
    path.write_text(build_trtexec_log(), encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        read_log_text(path)


def test_read_table_accepts_spreadsheet_export(tmp_path):
    path = tmp_path / "times.csv"
    path.write_text("Our timings\n\nModel;Latency (ms);Batch size\nrtmpose-t;4,5;\nb.onnx;12,25 ms;2\n")
    assert [(timing.model, timing.latency_ms, timing.batch) for timing in read_table(path)] == [
        ("rtmpose-t", 4.5, None),
        ("b.onnx", 12.25, 2),
    ]


def corrupt_text(text, rng):
    pieces = ["\n", "9" * 5000, "\u00b2", "\u0663", "-", "e999", "nan", "&&&& RUNNING", "\0", "[" * 3000, '"', "x"]
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice(["", *pieces]) + text[start + rng.choice((0, 1, 8, 200)) :]
    return text


def test_parsers_return_valid_latency_or_input_error_for_corrupt_text():
    rng, parsed_count = random.Random(0), 0
    profile = json.dumps(
        [{"count": 3}, *({"name": f"conv{index}", "averageMs": 0.5, "medianMs": 0.4} for index in range(4))]
    )
    for _ in range(1500):
        for parse, text in (
            (lambda *arguments: parse_log(*arguments)[0], build_trtexec_log()),
            (parse_profile, profile),
        ):
            try:
                assert MIN_MS <= parse(corrupt_text(text, rng), LOG_PATH).latency_ms <= MAX_MS
                parsed_count += 1
            except InputError as error:
                assert str(error).startswith("run.log")
    assert parsed_count > 100


def test_parse_log_rejects_every_truncation():
    text = build_trtexec_log()
    for length in range(text.index("&&&& PASSED")):
        with pytest.raises(InputError):
            parse_log(text[:length], LOG_PATH)


def test_parse_tegrastats_returns_no_wrong_value_for_corrupt_line():
    line, rng = build_tegrastats_line(), random.Random(0)
    (complete,) = parse_tegrastats(line)
    for length in range(len(line)):
        for reading in parse_tegrastats(line[:length]):
            assert all(value in (None, expected) for value, expected in zip(reading, complete, strict=True))
    for _ in range(1500):
        readings = parse_tegrastats(corrupt_text(line * 2, rng))
        assert all((reading.gpu_percent or 0) <= 100 for reading in readings)
        assert all(value is None or 0 <= value < 10_000 for value in summarize_readings(readings))


@pytest.mark.parametrize(
    ("header", "value"), [("Größe", "320"), ("tag", "256x192"), ("config", "dla0"), ("build", "INT8"), ("B", "4")]
)
def test_read_table_rejects_unread_column_with_setup_values(tmp_path, header, value):
    (path := tmp_path / "times.csv").write_text(f"model,latency_ms,{header}\na,12,{value}\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"column '{header}' may change"):
        read_table(path)


def test_read_table_accepts_dtype_names_and_unrelated_columns(tmp_path):
    (path := tmp_path / "times.csv").write_text("model,ms,dtype,run\na,12,torch.float16,1\nb,9,Float32,128\n")
    assert [timing.precision for timing in read_table(path)] == ["fp16", "fp32"]
