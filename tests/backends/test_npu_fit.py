import pytest

from roofline.backends.npu.parameters import load_parameters
from tools.fit_edge.__main__ import JOBS
from tools.fit_edge.evidence import read_rows


@pytest.mark.parametrize("runtime", ["hailort", "rknn"])
def test_bundled_parameters_match_fit_to_evidence(runtime):
    job = JOBS[runtime]
    fitted, bundled = job.fit_parameters(read_rows(runtime)), load_parameters(job.backend_class.parameters_path)
    assert (fitted.traits, fitted.devices) == (bundled.traits, bundled.devices)
    assert fitted.constants == pytest.approx(bundled.constants, rel=0.02)
    for architecture, costs in fitted.costs.items():
        assert costs["int8"] == pytest.approx(bundled.costs[architecture]["int8"], rel=0.05)
