import pytest

from roofline import options
from roofline.options import RunOptions

EXECUTION_FIELDS = set(options.ExecutionOptions._fields)
# Each `*Kwargs` dictionary, its record, and whether it also takes the execution options.
KWARGS_RECORDS = [
    (options.BuildKwargs, options.BuildOptions, False),
    (options.NetworkKwargs, options.NetworkOptions, False),
    (options.FrameKwargs, options.FrameOptions, False),
    (options.LimitKwargs, options.LimitOptions, False),
    (options.SweepKwargs, options.SweepOptions, False),
    (options.RunKwargs, options.RunOptions, True),
    (options.RankKwargs, options.RankOptions, True),
    (options.CheckKwargs, options.CheckOptions, True),
    (options.ExecutionKwargs, options.OptionGroup, True),
]


@pytest.mark.parametrize(("kwargs_type", "record_type", "has_execution_options"), KWARGS_RECORDS)
def test_kwargs_keys_equal_record_fields(kwargs_type, record_type, has_execution_options):
    expected = set(record_type.specs) | (EXECUTION_FIELDS if has_execution_options else set())
    assert (kwargs_type.__optional_keys__, kwargs_type.__required_keys__) == (expected, set())


def test_every_kwargs_type_is_compared_with_a_record():
    declared = {value for name, value in vars(options).items() if name.endswith("Kwargs")}
    assert declared == {kwargs_type for kwargs_type, _, _ in KWARGS_RECORDS}


@pytest.mark.parametrize("text", ["10.3.0", " TensorRT 10.3.0", "10.3.0-1+cuda12.5", "v100300"])
def test_runtime_version_accepts_printed_forms(text):
    assert RunOptions(runtime_version=text).runtime_version == (10, 3, 0)
