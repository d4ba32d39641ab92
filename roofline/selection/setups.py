"""Resolving the devices, power modes and options on which a ranking projects its models."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import replace
from typing import NamedTuple

from roofline.arguments import ensure_list, parse_number
from roofline.errors import InputError
from roofline.hardware.device import Device, Mode
from roofline.hardware.loader import DeviceNames, list_bundled_devices, load_device, load_devices
from roofline.names import normalize_name
from roofline.options import RankOptions
from roofline.projection.network import AnalyzedModel, resolve_device_target
from roofline.projection.project import load_usable_devices, project_model
from roofline.projection.records import Projection
from roofline.selection.runtimes import find_faster_runtime, list_runtime_notes

_DEVICE_OPTIONS = ("runtime", "runtime_version", "precision", "mode")  # in the order in which they depend on each other
_MAX_LISTED_DEVICES = 3


class Setup(NamedTuple):
    """One device in one mode, with options that it accepts."""

    device: Device
    mode: Mode
    options: RankOptions
    price_usd: float | None
    is_recommendable: bool = True  # False for a mode that the user did not ask for
    device_argument: str | None = None  # the value of --device; None for a device that is not a file
    is_runtime_selected: bool = False  # a search chose `options.runtime`

    def project_network(self, network: AnalyzedModel, people: int | None = None) -> Projection:
        """Project `network`, in the device's default runtime if the one that a search chose cannot build it."""
        options = self.options if people is None else replace(self.options, people=people)
        projection = project_model(network, self.device, options)
        if projection.unsupported and self.is_runtime_selected:
            with suppress(InputError):  # the default runtime may lack the precision
                if not (fallback := project_model(network, self.device, replace(options, runtime=None))).unsupported:
                    return fallback
        return projection

    def dominates(self, other: Setup) -> bool:
        """Return whether this mode has at least the compute rate, bandwidth and clock of `other`, on its device."""
        speeds = zip(_get_speeds(self.device, self.mode), _get_speeds(other.device, other.mode), strict=True)
        return self.device.name == other.device.name and all(own >= others for own, others in speeds)


class SetupPlan(NamedTuple):
    primary: list[Setup]  # one per device: the mode that its results are in
    alternatives: list[Setup]  # modes that use less power or trade compute for bandwidth, fastest first
    notes: list[str]
    is_search: bool  # no device was named


def plan_setups(device_names: DeviceNames | None, options: RankOptions) -> SetupPlan:
    """Resolve `options` on each device, or on every bundled one if none is named.

    A device that cannot take an option is skipped in a search, and otherwise uses its default. An option that no
    device can take is an error.
    """
    is_search = not ensure_list(device_names)
    names = list(list_bundled_devices()) if is_search else ensure_list(device_names)
    devices = load_devices(names)
    arguments = {load_device(name).name: str(name) for name in names if not isinstance(name, Device)}
    prices = _resolve_prices(devices, options.price or ())
    resolved = [
        (device, *_resolve_options(device, _select_runtime(device, options) if is_search else options))
        for device in devices
    ]
    for name in _DEVICE_OPTIONS:
        if all(name in errors for _, _, errors in resolved):
            _raise_option_error(name, [errors[name] for _, _, errors in resolved])
    load_usable_devices(resolved[0][0], resolved[0][1])  # validates the detector
    plan = SetupPlan([], [], [], is_search)
    skipped: dict[str, list[str]] = {}
    for device, device_options, errors in resolved:
        mode, price_usd = resolve_device_target(device, device_options).mode, prices.get(device.name)
        modes = [mode]
        if device_options.mode is None and (options.max_watts or len(devices) > 1):
            modes = _list_useful_modes(device, mode, options.max_watts)
        if is_search and errors:
            reason: str | None = f"cannot take {format_flag(next(iter(errors)))}"
        else:
            reason = _find_violation(device, modes, price_usd, options)
        if reason:
            skipped.setdefault(reason, []).append(device.name)
            continue
        plan.notes.extend(f"{device.name} cannot take {format_flag(name)}, so it uses its default." for name in errors)
        plan.notes.extend([] if is_search else list_runtime_notes(device, device_options))
        primary, *alternatives = (
            Setup(
                device,
                mode,
                replace(device_options, mode=mode.name),
                price_usd,
                "mode" not in errors and (mode.stock or _is_named(mode, options.mode)),
                arguments.get(device.name),
                device_options.runtime is not None and options.runtime is None,
            )
            for mode in modes
        )
        plan.primary.append(primary)
        plan.alternatives.extend(alternatives)
    plan.notes.extend(f"Skipped ({reason}): {_format_devices(names, reason)}." for reason, names in skipped.items())
    return plan


def _resolve_prices(devices: Sequence[Device], overrides: Iterable[str]) -> dict[str, float]:
    prices = {device.name: device.price.usd for device in devices if device.price}
    name_by_key = {normalize_name(device.name): device.name for device in devices}
    for override in overrides:
        name, separator, amount = (part.strip() for part in override.rpartition("="))
        if not separator or not name:
            raise InputError(f"price must be DEVICE=USD, such as orin_nano=450, got {override!r}.")
        device_name = name_by_key.get(normalize_name(name)) or load_device(name).name
        prices[device_name] = parse_number(f"price of {name}", amount.removeprefix("$"), allow_zero=True)
    return prices


def _select_runtime(device: Device, options: RankOptions) -> RankOptions:
    runtime = find_faster_runtime(device, options)
    return replace(options, runtime=runtime) if runtime else options


def _resolve_options(device: Device, options: RankOptions) -> tuple[RankOptions, dict[str, InputError]]:
    """Return `options` without those that `device` rejects, and the error of each rejected one."""
    accepted, errors = replace(options, **dict.fromkeys(_DEVICE_OPTIONS)), {}
    resolve_device_target(device, accepted)  # an error here is in the device file
    for name in _DEVICE_OPTIONS:
        if (value := getattr(options, name)) is not None:
            try:
                resolve_device_target(device, extended := replace(accepted, **{name: value}))
                accepted = extended
            except InputError as error:
                errors[name] = error
    return accepted, errors


def _raise_option_error(name: str, errors: Sequence[InputError]) -> None:
    if len(set(map(str, errors))) == 1:
        raise errors[0]
    raise InputError(f"None of the {len(errors)} devices can take this {format_flag(name)}. For example: {errors[0]}")


def _list_useful_modes(device: Device, default: Mode, max_watts: float | None) -> list[Mode]:
    """Return the stock modes within `max_watts` that no other mode equals at the same power, `default` first."""
    modes = [mode for mode in device.modes if (mode.stock or mode == default) and _is_within_watts(mode, max_watts)]
    modes.sort(key=lambda mode: (mode == default, *_get_speeds(device, mode), mode.cpu_cores or 0), reverse=True)
    useful: list[Mode] = []
    for mode in modes:
        if not any(
            _is_within_watts(other, mode.budget_w)
            and all(a >= b for a, b in zip(_get_speeds(device, other), _get_speeds(device, mode), strict=True))
            for other in useful
        ):
            useful.append(mode)
    return useful


def _find_violation(device: Device, modes: Sequence[Mode], price_usd: float | None, options: RankOptions) -> str | None:
    """Return the reason for which `device` in `modes` fails the limits on price and power, if it does."""
    if options.max_price is not None and price_usd is not None and price_usd > options.max_price:
        return f"over ${options.max_price:,g}"
    if not modes or not _is_within_watts(modes[0], options.max_watts):
        is_known = any(mode.budget_w for mode in modes or device.modes)
        return f"over {options.max_watts:g} W" if is_known else "power budget unknown; omit --max-watts"
    if options.max_price is not None and price_usd is None:
        return "price unknown; give --price DEVICE=USD"
    return None


def _format_devices(names: Sequence[str], reason: str) -> str:
    """Truncate a long list of devices that are over a limit. The others may be candidates, so all are named."""
    if not reason.startswith("over") or len(names) <= _MAX_LISTED_DEVICES + 1:
        return ", ".join(names)
    return f"{', '.join(names[:_MAX_LISTED_DEVICES])} and {len(names) - _MAX_LISTED_DEVICES} more"


def _is_within_watts(mode: Mode, max_watts: float | None) -> bool:
    return max_watts is None or (mode.budget_w is not None and mode.budget_w <= max_watts)


def _is_named(mode: Mode, requested: str | None) -> bool:
    """Return whether `requested` is the name or nvpmodel id of `mode`, and not only a budget that it is within."""
    keys = normalize_name(mode.name).removeprefix("mode"), str(mode.nvpmodel_id)
    return requested is not None and normalize_name(requested).removeprefix("mode") in keys


def _get_speeds(device: Device, mode: Mode) -> tuple[float, float, float]:
    """The clock is separate from the compute rate, because small kernels do not occupy every unit."""
    return device.count_active_units(mode) * mode.clock_mhz, mode.bandwidth_gb_s, mode.clock_mhz


def format_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
