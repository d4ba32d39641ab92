"""The survey's conclusions, compared with computed results. Device sections are in the order Xavier NX, TX2."""

from collections.abc import Callable
from statistics import median

from scipy.stats import spearmanr

import roofline
from roofline.catalog.scores import format_score
from roofline.formatting import format_number
from roofline.options import HostPipeline
from roofline.render.document import Block, Bullets, Callout, Heading
from roofline.render.report.comparison import DeviceSection, ReportEntry
from roofline.render.report.tables import create_percent_cell
from studies.common import (
    MIN_FPS,
    format_fps,
    format_list,
    format_per_device,
    get_entry,
    get_fastest_entry,
    run_comparison,
)

_WINNER, _HRNET_L = "mobilenetv3-paf", "litehrnet-18"
_CROWD_SIZE = 5

type Assessment = tuple[str, str, str]  # the survey's claim, the computed result, and the explanation


def build_choice_callout(finalists: list[DeviceSection]) -> Callout:
    agreement_count = sum(get_fastest_entry(section).row.model == _WINNER for section in finalists)
    device_text = ("neither Jetson", "one Jetson of the two", "both Jetsons")[agreement_count]
    return Callout(
        "The survey's choice",
        f"Its winner, {_WINNER}, is expected to be the fastest of its four finalists on {device_text}.",
        [
            "Network only, its expected FPS is "
            f"{format_per_device(finalists, lambda section: format_fps(get_entry(section, _WINNER).row))}.",
            "We found no weights for it, so its accuracy is unranked. Its head and input size are our guesses, and "
            "they set its speed.",
        ],
        passed=agreement_count == len(finalists),
    )


def build_claim_blocks(jetsons: list[DeviceSection], finalists: list[DeviceSection]) -> list[Block]:
    claims = {
        "Are the four finalists fast enough?": _assess_sufficiency(finalists),
        "Does the lowest code balance make the best model?": _assess_code_balance(jetsons[0], finalists),
        "What share of the peak do they reach?": _assess_peak_fraction(finalists),
        "How much faster is the Xavier NX than the TX2?": _assess_device_speedup(*jetsons),
        "Does the number of people matter?": _assess_people_count(finalists[0]),
        "Which models are the most accurate?": _assess_accuracy(jetsons),
    }
    blocks: list[Block] = []
    for question, (survey_claim, result, explanation) in claims.items():
        blocks += [
            Heading(question, 3),
            Bullets([f"The survey: {survey_claim}", f"Here: {result}", f"Why: {explanation}"]),
        ]
    return blocks


def _assess_sufficiency(network_sections: list[DeviceSection]) -> Assessment:
    models = [entry.row.model for entry in network_sections[0].entries]
    devices = [section.device.name for section in network_sections]
    finalists = run_comparison(models, devices, pipeline=HostPipeline.python).sections

    def format_counts(predicate: Callable[[ReportEntry], bool]) -> str:
        return format_per_device(finalists, lambda section: sum(map(predicate, section.entries)))

    return (
        "all four suit both Jetsons, because their code balance is below the bandwidth.",
        f"of the four, we expect {format_counts(lambda entry: entry.row.meets)} to reach {MIN_FPS} FPS "
        "end-to-end; at the slow end of the interval, "
        f"{format_counts(lambda entry: entry.row.meets_slow_end)}. Code balance is above machine balance, "
        "which the survey's own rule calls insufficient, for "
        f"{format_counts(lambda entry: entry.row.roofline.bound == 'memory')}.",
        "it compares words a FLOP with words a second, a test that no model can fail, and it never estimates a time.",
    )


def _assess_code_balance(full_section: DeviceSection, finalists: list[DeviceSection]) -> Assessment:
    def get_code_balance(entry: ReportEntry) -> float:
        return entry.row.roofline.code_balance or 0

    ordered_entries = sorted(finalists[0].entries, key=get_code_balance)
    correlation = spearmanr(
        list(map(get_code_balance, full_section.runnable_entries)),
        [entry.row.network.latency_ms for entry in full_section.runnable_entries],
    ).statistic
    balances = format_list(f"{entry.row.model} ({format_number(get_code_balance(entry))})" for entry in ordered_entries)
    lite_hrnet = get_entry(full_section, _HRNET_L).row
    return (
        "yes. MobileNetV3-PAF and HRNet-L have the lowest, and the first is the best candidate for both Jetsons.",
        f"from the lowest up, they are {balances}. "
        f"The fastest is {format_per_device(finalists, lambda section: get_fastest_entry(section).row.model)}. Over "
        f"{len(full_section.runnable_entries)} "
        f"models on the {full_section.device.title}, the rank correlation of code balance with a network's time is "
        f"{correlation:+.2f}, where +1 would mean that a lower balance is always faster.",
        "code balance limits the rate of work, and time is the work divided by that rate. We count every layer's "
        "weights and tensors as traffic; the survey does not say what it counts. Balance also misses the cost of "
        f"starting kernels: {_HRNET_L} (HRNet-L) has {lite_hrnet.network.kernels:,} for "
        f"{format_number(lite_hrnet.macs / 1e9)} GMACs, "
        f"and {lite_hrnet.network.time_shares.get('launch', 0):.0%} of its time on that board is launch-bound.",
    )


def _assess_peak_fraction(finalists: list[DeviceSection]) -> Assessment:
    def format_ranges(get_fraction: Callable[[ReportEntry], float]) -> str:
        return format_per_device(
            finalists,
            lambda section: " to ".join(
                create_percent_cell(aggregate(map(get_fraction, section.entries))).text for aggregate in (min, max)
            ),
        )

    return (
        "2 to 6% on the Xavier NX, and 10 to 20% on the TX2.",
        f"the roofline allows {format_ranges(lambda entry: entry.row.roofline.peak_fraction)}. "
        f"We expect {format_ranges(lambda entry: entry.expected_peak_fraction)}.",
        "it divides traffic by MACs while its peaks are in FLOPs, which halves a memory-bound rate. Its Xavier peak "
        "seems to be the 21 TOPS of INT8 with the DLAs; ours is the GPU's dense FP16 peak.",
    )


def _assess_device_speedup(xavier: DeviceSection, tx2: DeviceSection) -> Assessment:
    xavier_target, tx2_target = xavier.entries[0].profile.target, tx2.entries[0].profile.target
    speedups = [
        get_entry(xavier, entry.row.model).row.expected.fps / entry.row.expected.fps for entry in tx2.runnable_entries
    ]
    return (
        "it has 15 times the TFLOPS.",
        f"it has {xavier_target.peak_flops / tx2_target.peak_flops:.1f} times the FP16 peak and "
        f"{xavier_target.bytes_per_s / tx2_target.bytes_per_s:.1f} "
        f"times the bandwidth. We expect {min(speedups):.1f} to {max(speedups):.1f} times the frame rate, and "
        f"{median(speedups):.1f} for the median model.",
        "15 seems to be 21 TOPS of INT8 over 1.33 TFLOPS of FP16, which are unlike figures.",
    )


def _assess_people_count(single_section: DeviceSection) -> Assessment:
    (crowd_section,) = run_comparison(
        [entry.row.model for entry in single_section.entries], [single_section.device.name], people=_CROWD_SIZE
    ).sections
    pairs = ((entry.row, get_entry(crowd_section, entry.row.model).row) for entry in single_section.entries)
    changes = (
        f"{single_row.model} ({single_row.paradigm}) {format_number(single_row.expected.fps)} and "
        f"{format_number(crowd_row.expected.fps)}"
        for single_row, crowd_row in pairs
    )
    return (
        "the cost of a top-down model does not depend on it.",
        f"the expected FPS on the {single_section.device.title} with 1 person and with {_CROWD_SIZE}: "
        f"{'; '.join(changes)}.",
        "a top-down model runs a detector, and then once for each person. The others run once a frame; "
        "their grouping, which grows with the people, is post-processing.",
    )


def _assess_accuracy(jetsons: list[DeviceSection]) -> Assessment:
    rows = sorted(jetsons[0].groups[0].rows, key=lambda row: -row.accuracy.value if row.accuracy else 0)
    scores = {row.model: format_score(row.accuracy) for row in rows if row.accuracy}
    survey_scores = (f"{name} has {scores[name]}" for name in ("higherhrnet-w32", "ae-res101"))
    catalog_ranking = roofline.rank(
        None, [section.device.name for section in jetsons], min_fps=MIN_FPS, metric="AP", jobs=None
    )

    def format_best_model(section: DeviceSection) -> str:
        group = next(group for group in catalog_ranking.groups if group.device == section.device.name)
        best_row = group.best_row_at_slow_end
        if best_row is None or best_row.accuracy is None:
            return "none"
        deployed = format_score(best_row.accuracy, best_row.accuracy.deployed.value)
        return f"{best_row.model} (deployed AP {deployed})"

    return (
        "on COCO, HigherNet-50, MobileNetV1-AE and ResNet-101-AE.",
        f"by published AP, {format_list(f'{name} ({score})' for name, score in list(scores.items())[:3])}, while "
        f"{format_list(survey_scores)}. With today's models too, the most accurate that reaches {MIN_FPS} "
        "FPS end-to-end at the slow end is "
        f"{format_per_device(jetsons, format_best_model)}.",
        "it reports mean OKS, PDJ and PCK under thresholds and scales of its own, which cannot be set beside AP. "
        "Most published top-down scores use flip test and a large detector, which the deployed AP is adjusted for.",
    )
