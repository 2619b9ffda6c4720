"""Brings a run folder's config and checkpoint from format 1 to format 2."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pe_core.games.registry import game_from_dict
from pe_core.policies.policy import Policy, weights_from_layers
from pe_core.state import Array
from pe_trainer.algorithms.settings import CO_TRAINED, PAST
from pe_trainer.runs.resolve import game_settings, limits_of, resolve


def _floats(names: str) -> list[tuple[str, str]]:
    return [(name, "f8") for name in names.split()]


_DICE = [("dice.key", "i8"), ("dice.count", "i8")]
_BODY = _floats("x y yaw vx vy turn radius top_speed age_s slack ax ay top_steering")
_RECORDS: dict[str, list[Any]] = {
    "episodes": [
        *_DICE,
        *((name, "i8") for name in ("index", "tick", "outcome", "contacts")),
        ("notes", "f8", 8),
    ],
    "bodies": _BODY,
    "drives": [
        *_DICE,
        *_floats("command_0 command_1 from_x from_y obstacle_overlap robot_overlap"),
        ("touching", "?"),
        *_floats("delay_s left_gain right_gain accel_share pose_noise track_loss"),
        ("sent", "i8"),
        ("queue", "f8", 32),
    ],
    "minds": [*_DICE, *_floats("action_0 action_1 command_0 command_1 heading heading_s")],
    "views": _BODY,
}
"""The records whose raw bytes format 1 holds, in its order. The rest is set anew at each decision."""


def upgraded_config(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Format 1 stored what was asked for, which the learner then changed. Format 2 stores what is used."""
    game, team, asked = game_from_dict(config["game"], str(folder)), config["team"], config["settings"]

    def used_by(team: str) -> dict[str, Any]:
        own = game_settings(game, team)
        limits = limits_of(game, team, own["teacher"], live=config["source"] == "topics")
        return asked | own | {key: value for key, (value, _) in limits.items()}

    settings, other, rival = used_by(team), game.other_team(team), None
    if "guide_updates" in asked:
        settings |= {"guide_floor": 0.0, "guide_until": None}
    if config["init"]:
        found = [path for path in (folder / "last.safetensors", Path(config["init"])) if path.is_file()]
        for first in map(Policy.load, found[:1]):
            shared = first.network.copies == 1 and "kl_target" not in asked
            settings |= {
                "hidden": list(first.network.settings["hidden"]),
                "lens": first.lens,
                "shared": shared,
            }
        settings["imitation_steps"] = 0
    if other and not config["opponent"] and config["source"] != "topics" and asked["pool"].get(CO_TRAINED):
        rival = used_by(other)
        if asked["rival"]:
            rival = resolve(asked["rival"], config["preset"], game, other, {}).model_dump(mode="json")
    return config | {"settings": settings, "rival": rival}


def upgraded_checkpoint(state: dict[str, Any], parts: dict[str, Any]) -> dict[str, Any]:
    """`parts` are the run's, newly made."""
    rows, extra, next_evaluation, seconds = state["run"]
    new = {"learner": _learner(state["learner"], parts["learner"]), "statistics": state["tally"]}
    if old := state.get("practice"):
        league: dict[str, Any] = {}
        if old["pool"] and old["pool"]["rival"]:
            rival, (past, steps, _) = parts["collector"].rival, old["pool"]["own"]
            layout, head = rival.algorithm.game.layout(rival.team), rival.actor.architecture
            league = {"rival": _learner(old["pool"]["rival"], rival), "steps": steps}
            league["snapshots"] = [
                (f"{PAST}-{number}", weights_from_layers(layers, head, layout))
                for number, layers in enumerate(past)
            ]
        new["collector"] = {
            "world": dict(_world(old["world"])),
            "obs": old["obs"],
            "true_obs": {},
            "league": league,
        }
    return new | {"run": (rows, extra, next_evaluation, seconds), "torch": state["learner"]["torch"]}


def _world(saved: list[Array]) -> Iterator[tuple[str, Array]]:
    for (name, fields), raw in zip(_RECORDS.items(), saved, strict=False):
        records = raw.view(np.dtype(fields, align=True))
        if name == "views":  # which now end in one more row, of scratch space
            records = np.concatenate([records, records[:, :1]], axis=1)
        yield from ((f"{name}.{field[0]}", records[field[0]]) for field in fields)
        if fields is _BODY:
            yield from ((f"{name}.mean_{part}", records[part]) for part in ("x", "y", "yaw"))
            yield from ((f"{name}.{part.__name__}", part(records["yaw"])) for part in (np.cos, np.sin))


def _learner(old: dict[str, Any], learner: Any) -> dict[str, Any]:
    steps, updates, owed, turns, taught, lessons, frames = old["own"]
    algorithm, actor = learner.algorithm, learner.actor
    new = old | old.get("memory", {}) | {"updates": updates, "owed": owed, "rollout": frames}
    new |= dict(zip(("penalties", "swings", "returns"), old.get("roles", ()), strict=False))
    new |= {name: new[was] for name, was in (("target_actor", "target"), ("totals", "tally")) if was in new}
    for name in new.keys() & {"actor", "target_actor", "first_actor", "critic", "target_critic"}:
        stacks = {"net": new[name], "guide": old.get("guide", {})}
        weights = {f"{stack}.{key}": tensor for stack, own in stacks.items() for key, tensor in own.items()}
        new[name] = getattr(algorithm, name).state_dict() | weights
    if "guide" in old and taught:
        new["guide_samples"], lessons = [(seen, done[..., :-1], done[..., -1]) for seen, done in lessons], []
    if algorithm.on_policy:  # the weights have not changed since these frames began
        actor.load_state_dict(new["actor"])
        for frame in frames:
            inputs, outputs = map(algorithm.tensor, frame[:2])
            frame.append(algorithm.log_prob(actor(inputs), outputs).detach())
    kept = {name: part for name, part in new.items() if hasattr(algorithm, name) and name != "target"}
    imitation = {"turns": turns, "finished": taught, "samples": lessons}
    return {"algorithm": kept, "imitation": imitation, "steps": steps, "inputs": (None, None)}
