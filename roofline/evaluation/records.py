"""The result records of `evaluate`. A score is a fraction of 1, or None if the annotations cannot determine it."""

from typing import Literal

from roofline.results import ResultRecord

# The display name of each keypoint metric, in tables and cards.
METRIC_NAMES = {"ap": "AP", "ar": "AR", "oks": "OKS", "pdj": "PDJ", "pck": "PCK", "pckh": "PCKh"}


class Metrics(ResultRecord, frozen=True, kw_only=True):
    ap: float | None
    ap50: float | None
    ap75: float | None
    ar: float | None
    ar50: float | None
    ar75: float | None
    oks: float | None
    pdj: float | None
    pck: float | None
    pckh: float | None
    precision: float | None
    sensitivity: float | None
    false_positive_rate: float | None


class Interval(ResultRecord, frozen=True, kw_only=True):
    low: float
    high: float


class JointScores(ResultRecord, frozen=True, kw_only=True):
    name: str
    labelled: int
    oks: float | None
    pdj: float | None
    pck: float | None
    pckh: float | None


class SizeScores(ResultRecord, frozen=True, kw_only=True):
    name: str
    people: int
    ap: float | None
    ar: float | None
    oks: float | None
    pdj: float | None
    pck: float | None
    pckh: float | None


class Detection(ResultRecord, frozen=True, kw_only=True):
    """The counts from which precision, sensitivity and the false-positive rate are computed."""

    iou: float
    min_score: float
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int | None


class Scores(ResultRecord, frozen=True, kw_only=True):
    metrics: Metrics
    intervals: dict[str, Interval]  # 95% confidence, keyed by metric name
    detection: Detection
    per_size: tuple[SizeScores, ...]
    per_joint: tuple[JointScores, ...]


class Run(ResultRecord, frozen=True, kw_only=True):
    """The inference configuration and duration."""

    preset: str
    provider: str
    sha256: str
    inference_s: float
    flip_test: bool
    boxes: Literal["labelled", "detector"] | None  # None unless the model is top-down
    detector: str | None  # the stem of the detections file
    precision: str  # of the graph
    input_size: str  # HEIGHTxWIDTH


class Evaluation(Scores, frozen=True, kw_only=True):
    """The accuracy of one model on one data set."""

    model: str  # model name, or predictions file name
    dataset: str
    protocol: str
    images: int
    total_images: int  # in the annotations; more than `images` under a limit
    people: int  # scored annotations: those that have labelled joints and are not crowds
    predictions: int
    notes: tuple[str, ...]
    run: Run | None
    saved_to: str | None = None
