"""What `--train` adds to a simulated run: the trainer node, and the robots' first policy."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pe_bringup.process import OnExit, Process
from pe_bringup.run_settings import RunSettings
from pe_core.files import write_atomic
from pe_core.game import Game
from pe_core.policies.policy import Policy
from pe_trainer import SAVING_S
from pe_trainer.runs.folder import CURVES, check_folder, read_curves
from pe_trainer.runs.plan import TOPICS, Plan, make_plan


def checked_plan(settings: RunSettings, out: Path) -> Plan:
    """What the trainer is to do in `out`. A run already there is resumed."""
    given: dict[str, Any] = {"algo": settings.algo, "init": settings.policy, "opponent": settings.opponent}
    plan = make_plan(settings.game, settings.overrides, out, source=TOPICS, seed=settings.seed, **given)
    check_folder(out, plan, resume=True)
    return plan


def trainer(plan: Plan, out: Path, scratch: Path) -> Process:
    """The robots play on while it is down."""
    write_atomic(scratch / "plan.json", json.dumps(plan.to_dict()))
    arguments = [str(scratch / "plan.json"), str(out.absolute())]
    return Process("trainer", "pe_trainer", "trainer_node", arguments, OnExit.RESTART, SAVING_S)


def with_first_policy(settings: RunSettings, game: Game, scratch: Path) -> RunSettings:
    """With no policy given, the robots hold one of zeros until the trainer's first weights arrive."""
    if settings.policy:
        return settings
    team, file = game.check_team(None), scratch / "zeros.safetensors"
    shapes = {"net.weight_0": game.features[team], "net.bias_0": 1}
    zeros = {
        name: np.zeros((1, rows, game.action_space.outputs), np.float32) for name, rows in shapes.items()
    }
    Policy(game, team, zeros).save(file)
    return replace(settings, policy=str(file))


def summary(out: Path) -> dict[str, Any]:
    """The latest row of the run's curves."""
    row = read_curves(out)[-1] if (out / CURVES).exists() else {}
    counts = {key: int(row.get(key, 0)) for key in ("env_steps", "updates", "lost_transitions")}
    return {"out": str(out.absolute()), **counts, "validation": row.get("validation/worst")}
