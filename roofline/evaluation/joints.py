"""Keypoint sets: joint names, OKS sigmas, flip pairs and limbs."""

import re
from collections.abc import Sequence
from itertools import pairwise

from roofline.errors import InputError

type Joints = tuple[str, ...]


def _prefix_both_sides(*parts: str) -> Joints:
    return tuple(f"{side}_{part}" for part in parts for side in ("left", "right"))


def _prefix_side(side: str, *parts: str) -> Joints:
    return tuple(f"{side}_{part}" for part in parts)


_ARM = ("shoulder", "elbow", "wrist")
_LEG = ("hip", "knee", "ankle")

COCO = ("nose", *_prefix_both_sides("eye", "ear", *_ARM, *_LEG))
CROWDPOSE = (*_prefix_both_sides(*_ARM, *_LEG), "head", "neck")
OPENPOSE = (
    *("nose", "neck", *_prefix_side("right", *_ARM), *_prefix_side("left", *_ARM)),
    *(*_prefix_side("right", *_LEG), *_prefix_side("left", *_LEG), "right_eye", "left_eye", "right_ear", "left_ear"),
)
_FOOT = ("big_toe", "small_toe", "heel")
_FINGERS = ("thumb", "forefinger", "middle_finger", "ring_finger", "pinky_finger")
_HAND = ("hand_root", *(f"{finger}{number}" for finger in _FINGERS for number in range(1, 5)))
HALPE26 = (*COCO, "head", "neck", "hip", *_prefix_both_sides(*_FOOT))
WHOLEBODY = (
    *(*COCO, *_prefix_side("left", *_FOOT), *_prefix_side("right", *_FOOT)),
    *(f"face_{index}" for index in range(68)),
    *(*_prefix_side("left", *_HAND), *_prefix_side("right", *_HAND)),
)
KEYPOINT_SETS = {"coco": COCO, "crowdpose": CROWDPOSE, "openpose": OPENPOSE, "halpe26": HALPE26, "wholebody": WHOLEBODY}
# The sets that a joint count identifies. Several sets in common use have 14 or 18 joints.
STANDARD_JOINTS_BY_COUNT = {len(joints): joints for joints in (COCO, HALPE26, WHOLEBODY)}

# The COCO sigmas are from pycocotools. CrowdPose reuses them, with the shoulder's value for head and neck.
_FACE_SIGMAS = {"nose": 0.026, "eye": 0.025, "ear": 0.035}
_BODY_SIGMAS = {"shoulder": 0.079, "elbow": 0.072, "wrist": 0.062, "hip": 0.107, "knee": 0.087, "ankle": 0.089}
_COCO_SIGMAS = {name: (_FACE_SIGMAS | _BODY_SIGMAS)[name.rpartition("_")[2]] for name in COCO}
_CROWDPOSE_SIGMAS = _COCO_SIGMAS | {"head": 0.079, "neck": 0.079}
# The sigmas of the joints after COCO's, in thousandths, from MMPose's halpe26.py and coco_wholebody.py.
_HAND_SIGMAS = (29, 22, 35, 37, 47, 26, 25, 24, 35, 18, 24, 22, 26, 17, 21, 21, 32, 20, 19, 22, 31)
_EXTRA_SIGMAS = {
    HALPE26: (26, 26, 66, 79, 79, 79, 79, 79, 79),
    WHOLEBODY: (
        *(68, 66, 66, 92, 94, 94),
        *(42, 43, 44, 43, 40, 35, 31, 25, 20, 23, 29, 32, 37, 38, 43, 41, 45),
        *(13, 12, 11, 11, 12, 12, 11, 11, 13, 15, 9, 7, 7, 7, 12, 9, 8, 16, 10),
        *(17, 11, 9, 11, 9, 7, 13, 8, 11, 12, 10, 34),
        *(8, 8, 9, 8, 8, 7, 10, 8, 9, 9, 9, 7, 7, 8, 11, 8, 8, 8, 10, 8),
        *_HAND_SIGMAS * 2,
    ),
}
_SIGMAS_BY_JOINT_SET = {frozenset(CROWDPOSE): _CROWDPOSE_SIGMAS} | {
    frozenset(joints): _COCO_SIGMAS | {name: sigma / 1000 for name, sigma in zip(joints[17:], sigmas, strict=True)}
    for joints, sigmas in _EXTRA_SIGMAS.items()
}
# In each (first, last) range of the 68 face landmarks, a horizontal flip maps `index` to `first + last - index`.
_FACE_FLIP_RANGES = ((0, 16), (17, 26), (31, 35), (36, 45), (40, 47), (48, 54), (55, 59), (60, 64), (65, 67))
_FACE_FLIP_NAMES = {
    f"face_{index}": f"face_{first + last - index}"
    for first, last in _FACE_FLIP_RANGES
    for index in range(first, last + 1)
    if (first, last) != (40, 47) or index in (40, 41, 46, 47)  # the lower eyelids, which enclose an upper one
}

_SIDE_LIMBS = (("eye", "ear"), *pairwise(_ARM), *pairwise(("shoulder", *_LEG)))
LIMBS = (
    *(_prefix_side(side, *limb) for limb in _SIDE_LIMBS for side in ("left", "right")),
    *(_prefix_both_sides(part) for part in ("shoulder", "hip")),
    *(("nose", "left_eye"), ("nose", "right_eye"), ("head", "neck")),
)

_KNOWN_JOINTS = frozenset(name for joints in KEYPOINT_SETS.values() for name in joints)
_JOINT_PREFIX = re.compile(
    r"^(?:kpt?|keypoint|joint|point|person|body|pose)?[\W_]*\d*(?:[\W_]+|(?<=\d))", re.IGNORECASE
)
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_PARTS = (*_FACE_SIGMAS, *_BODY_SIGMAS, *_FOOT, "neck")
_SYNONYMS = (
    {"tophead": "head", "headtop": "head", "upperneck": "neck"}
    | {part[:3]: part for part in (*_BODY_SIGMAS, "heel")}  # OpenPose's LSho, LElb, LWri
    | {part.replace("_", "") + suffix: part for part in _PARTS for suffix in ("", "s")}
)


def normalize_joint_name(raw_name: str) -> str:
    """Map `leftEye`, `Left Eye`, `l-eye`, `LEYE`, `eye_left` and `Eye (L)` to `left_eye`."""
    separators = r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=^[LR])(?=[A-Z][a-z])"
    words = [word.lower() for word in re.split(separators, raw_name.strip()) if word] or [raw_name]
    for side, prefix in _SIDES.items():
        for part in ("".join(words).removeprefix(side), "".join(words).removesuffix(side)):
            if part in _SYNONYMS and part != "".join(words):
                return f"{prefix}_{_SYNONYMS[part]}"
    words = sorted((_SIDES.get(word, word) for word in words), key=lambda word: word not in _SIDES)
    return _SYNONYMS.get("".join(words), "_".join(words))


def parse_joint_names(raw_names: Sequence[str], location: object) -> Joints:
    """Normalize `raw_names`. A prefix, as in `0_nose` or `kp_nose`, is removed if that leaves only known joints."""
    names = tuple(map(normalize_joint_name, raw_names))
    unprefixed = tuple(normalize_joint_name(_JOINT_PREFIX.sub("", name.strip()) or name) for name in raw_names)
    if len(set(unprefixed)) == len(names) and set(unprefixed) <= _KNOWN_JOINTS:
        names = unprefixed
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{location}: two joints have the name {duplicates[0]!r}. Make the names unique.")
    return names


def get_default_joints(joint_count: int, declared: Joints | None) -> Joints:
    """Name `joint_count` unnamed joints, using `declared` if its length matches."""
    if declared and len(declared) == joint_count:
        return declared
    return STANDARD_JOINTS_BY_COUNT.get(joint_count) or tuple(f"joint_{index}" for index in range(joint_count))


def list_joint_orders(
    joint_count: int, declared: Joints | None, labelled: Joints, location: object, option: str = "--set keypoints="
) -> list[Joints]:
    """Return the possible names of `joint_count` predicted joints: `declared`, or else `labelled` and standard sets."""
    if declared and len(declared) == joint_count:
        return [declared]
    if not declared and len(labelled) == joint_count:
        # A standard set is an alternative if it has most of the labelled joints, and some at another index.
        return [labelled] + [
            joints
            for joints in KEYPOINT_SETS.values()
            if len(joints) == joint_count
            and 2 * len(common := set(joints) & set(labelled)) > joint_count
            and any(joints.index(name) != labelled.index(name) for name in common)
        ]
    if not declared and joint_count in STANDARD_JOINTS_BY_COUNT:
        return [STANDARD_JOINTS_BY_COUNT[joint_count]]
    expected_count = len(declared or labelled)
    raise InputError(f"{location}: has {joint_count} joints, expected {expected_count}. Name them with {option}.")


def intersect_joints(predicted: Joints, labelled: Joints, location: object) -> Joints:
    if common_joints := tuple(name for name in labelled if name in predicted):
        return common_joints
    raise InputError(
        f"{location}: no labelled joint ({', '.join(labelled[:3])}, ...) matches a predicted joint "
        f"({', '.join(predicted[:3])}, ...). Name the predicted joints with --set keypoints=."
    )


def get_standard_sigmas(joints: Joints) -> tuple[float, ...] | None:
    """Return the published sigmas of `joints`, or None if any joint has none."""
    sigmas = _SIGMAS_BY_JOINT_SET.get(frozenset(joints), _COCO_SIGMAS)
    return tuple(sigmas[name] for name in joints) if set(joints) <= set(sigmas) else None


def get_flip_indices(joints: Joints) -> list[int]:
    """Return the index of each joint's counterpart under a horizontal flip."""
    opposite_side = {"left": "right", "right": "left"}
    flipped = tuple("_".join(opposite_side.get(word, word) for word in name.split("_")) for name in joints)
    if set(joints) == set(WHOLEBODY):
        flipped = tuple(_FACE_FLIP_NAMES.get(name, name) for name in flipped)
    if flipped == joints or not set(flipped) <= set(joints):
        raise InputError("--flip requires joints named in left and right pairs. Name them with --set keypoints=.")
    return [joints.index(name) for name in flipped]
