"""95% bootstrap intervals. Images are the resampling unit, because the people in one image are correlated."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from roofline.evaluation.annotations import Array, Dataset
from roofline.evaluation.metrics.coco import Matches
from roofline.evaluation.records import Interval

type Statistic = Callable[[Array], Array]  # maps image weights of shape (resamples, images) to a value per resample

_RESAMPLE_COUNT = 1000
_LARGE_SET_RESAMPLE_COUNT = 200  # these intervals are so narrow that more resamples barely change a printed digit
_LARGE_SET_ROW_COUNT = 10_000
_VALUES_PER_BLOCK = 200_000


def compute_intervals(statistics: Mapping[str, Statistic], image_count: int, row_count: int) -> dict[str, Interval]:
    """Resample with a fixed seed. `row_count` is the length of the longest array that a statistic processes."""
    generator = np.random.default_rng(0)
    resample_count = _RESAMPLE_COUNT if row_count <= _LARGE_SET_ROW_COUNT else _LARGE_SET_RESAMPLE_COUNT
    block_size = max(_VALUES_PER_BLOCK // row_count, 1)
    values = defaultdict(list)
    for start in range(0, resample_count, block_size):
        resamples = generator.integers(image_count, size=(min(block_size, resample_count - start), image_count))
        weights = np.array([np.bincount(resample, minlength=image_count) for resample in resamples], float)
        with np.errstate(invalid="ignore", divide="ignore"):
            for name, statistic in statistics.items():
                values[name].append(statistic(weights))
    bounds = {name: np.nanpercentile(np.concatenate(blocks), [2.5, 97.5]) for name, blocks in values.items()}
    return {name: Interval(low=float(low), high=float(high)) for name, (low, high) in bounds.items()}


def build_ratio_statistic(image_numerators: Array, image_denominators: Array) -> Statistic:
    columns = np.column_stack([image_numerators, image_denominators]).astype(float)
    return lambda weights: np.divide(*(weights @ columns).T)


def build_ar_statistic(matches: Matches, dataset: Dataset) -> Statistic:
    hit_counts = dataset.sum_per_image(matches.image_indices, (matches.is_matched & ~matches.is_ignored).mean(axis=0))
    return build_ratio_statistic(hit_counts, dataset.sum_per_image(dataset.image_indices[matches.is_target]))


def build_ap_statistic(matches: Matches, dataset: Dataset) -> Statistic:
    """Build COCO's AP with a weight per image. Precision rises only at true positives, so only those are visited."""
    order = np.argsort(-matches.scores, kind="stable")
    image_indices = matches.image_indices[order]
    target_counts = dataset.sum_per_image(dataset.image_indices[matches.is_target])
    thresholds = []
    for is_matched, is_ignored in zip(matches.is_matched[:, order], matches.is_ignored[:, order], strict=True):
        hits, ignored = np.flatnonzero(is_matched & ~is_ignored), np.flatnonzero(is_ignored)
        thresholds.append((hits, image_indices[hits], image_indices[ignored], ignored.searchsorted(hits)))

    def compute_ap(weights: Array) -> Array:
        target_count = (weights @ target_counts)[:, None]
        prediction_counts = weights.take(image_indices, axis=1).cumsum(axis=1)
        total = np.zeros(len(weights))
        for hits, hit_images, ignored_images, ignored_offsets in thresholds:
            hit_counts = weights.take(hit_images, axis=1).cumsum(axis=1)
            ignored_counts = np.zeros((len(weights), len(ignored_images) + 1))
            weights.take(ignored_images, axis=1).cumsum(axis=1, out=ignored_counts[:, 1:])
            positive_counts = prediction_counts.take(hits, axis=1) - ignored_counts.take(ignored_offsets, axis=1)
            precision = hit_counts / np.maximum(positive_counts, 1)
            interpolated_precision = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            recall_points = np.floor(100 * hit_counts / target_count) + 1
            total += (interpolated_precision * np.diff(recall_points, axis=1, prepend=0)).sum(axis=1) / 101
        return np.where(target_count[:, 0] > 0, total / len(thresholds), np.nan)

    return compute_ap
