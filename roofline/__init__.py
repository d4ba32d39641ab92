"""Will this pose model reach my frame rate on a board that I don't have?

Public names are imported on first use, so that a command loads only the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_EXPORTS = {
    "api": ("check", "layers", "project", "rank", "sweep", "write_report"),
    "budget.records": ("Checked", "Checks", "Outcome"),
    "calibration.calibrate": ("calibrate",),
    "calibration.kit": ("write_kit",),
    "calibration.local": ("calibrate_local",),
    "calibration.records": ("Calibrated", "Kit"),
    "catalog.card": ("Accuracy",),
    "catalog.listing": ("ModelSummary", "models"),
    "errors": ("InputError",),
    "evaluation.evaluate": ("evaluate",),
    "evaluation.records": ("Evaluation",),
    "hardware.device": ("Device",),
    "hardware.listing": ("DeviceSummary", "devices"),
    "postures.classify": ("Posture", "Postures", "posture"),
    "projection.layers": ("LayerRow", "Layers"),
    "projection.records": ("Projection",),
    "pytorch.crosscheck": ("ClassCount", "crosscheck"),
    "render.report.writer": ("Report",),
    "results": ("Results",),
    "runtime.measure": ("measure_models",),
    "runtime.records": ("Measurement",),
    "selection.records": ("Choice", "Ranked", "Ranking", "Recommendation", "Verdict"),
    "selection.sweep_summary": ("Reach", "Setting", "Sweep"),
}
_MODULE_BY_NAME = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULE_BY_NAME)

if TYPE_CHECKING:
    from roofline.api import check as check
    from roofline.api import layers as layers
    from roofline.api import project as project
    from roofline.api import rank as rank
    from roofline.api import sweep as sweep
    from roofline.api import write_report as write_report
    from roofline.budget.records import Checked as Checked
    from roofline.budget.records import Checks as Checks
    from roofline.calibration.calibrate import calibrate as calibrate
    from roofline.calibration.kit import write_kit as write_kit
    from roofline.calibration.local import calibrate_local as calibrate_local
    from roofline.calibration.records import Calibrated as Calibrated
    from roofline.calibration.records import Kit as Kit
    from roofline.catalog.card import Accuracy as Accuracy
    from roofline.catalog.listing import ModelSummary as ModelSummary
    from roofline.catalog.listing import models as models
    from roofline.errors import InputError as InputError
    from roofline.evaluation.evaluate import evaluate as evaluate
    from roofline.evaluation.records import Evaluation as Evaluation
    from roofline.hardware.device import Device as Device
    from roofline.hardware.listing import DeviceSummary as DeviceSummary
    from roofline.hardware.listing import devices as devices
    from roofline.postures.classify import Posture as Posture
    from roofline.postures.classify import Postures as Postures
    from roofline.postures.classify import posture as posture
    from roofline.projection.layers import LayerRow as LayerRow
    from roofline.projection.layers import Layers as Layers
    from roofline.projection.records import Projection as Projection
    from roofline.pytorch.crosscheck import ClassCount as ClassCount
    from roofline.pytorch.crosscheck import crosscheck as crosscheck
    from roofline.render.report.writer import Report as Report
    from roofline.results import Results as Results
    from roofline.runtime.measure import measure_models as measure_models
    from roofline.runtime.records import Measurement as Measurement
    from roofline.selection.constraints import Outcome as Outcome
    from roofline.selection.records import Choice as Choice
    from roofline.selection.records import Ranked as Ranked
    from roofline.selection.records import Ranking as Ranking
    from roofline.selection.records import Recommendation as Recommendation
    from roofline.selection.records import Verdict as Verdict
    from roofline.selection.sweep_summary import Reach as Reach
    from roofline.selection.sweep_summary import Setting as Setting
    from roofline.selection.sweep_summary import Sweep as Sweep
else:

    def __getattr__(name):
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'roofline' has no attribute {name!r}")
        return getattr(import_module(f"roofline.{_MODULE_BY_NAME[name]}"), name)

    def __dir__():
        return __all__
