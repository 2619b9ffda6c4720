"""What a policy's provenance tells of how it was trained. Older files tell it by their settings alone."""

from collections.abc import Mapping, Sequence
from typing import Any

SCRIPTS, LADDER = "scripts", "ladder"
"""The groups of rungs that a pool of opponents may name."""


def imitated(provenance: Any) -> list[str]:
    """The players that it imitated, or that a policy which it started from did."""
    if "imitated" in _part(provenance):
        return _names(provenance["imitated"])
    settings = _part(_part(provenance).get("settings"))
    teacher = settings.get("teacher") or "a script"
    return _names([settings.get("imitation_steps") and teacher, settings.get("expert")])


def method(provenance: Any) -> dict[str, Any]:
    """Its `algo`, or None if it does not say, and whom it `imitated`."""
    return {
        "algo": next(iter(_names([_part(provenance).get("algo")])), None),
        "imitated": imitated(provenance),
    }


def imitation_note(names: Sequence[str]) -> str:
    """What follows the name of a method that imitated these players."""
    return f", imitating {' and '.join(names)}" if names else ""


def trained_against(provenance: Any, scripts: Sequence[str], rungs: Sequence[str]) -> list[str] | None:
    """The opponents that it met, or None if it does not say. The rest describes their team's ladder."""
    if "trained_against" in _part(provenance):
        return _names(provenance["trained_against"])
    if opponent := _part(provenance).get("opponent"):
        return _names([opponent])
    settings, groups = _part(_part(provenance).get("settings")), {SCRIPTS: scripts, LADDER: rungs}
    if "pool" not in settings or provenance.get("source") == "topics":
        return None
    held_out, met = _names(settings.get("held_out")), []
    for name in [name for name, share in _part(settings["pool"]).items() if share]:
        met += [rung for rung in groups[name] if rung not in held_out] if name in groups else [name]
    return met


def _part(value: Any) -> Mapping[str, Any]:
    """A file's provenance may hold anything."""
    return value if isinstance(value, Mapping) else {}


def _names(value: Any) -> list[str]:
    return [name for name in value if isinstance(name, str)] if isinstance(value, list | tuple) else []
