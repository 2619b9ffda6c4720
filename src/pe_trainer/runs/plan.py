"""What a run is asked to do."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from pe_core.config import parse_overrides
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.registry import check_format, game_from_dict, load_game
from pe_core.policies.players import load_player
from pe_core.policies.policy import Policy
from pe_trainer.algorithms.settings import Settings, check_algorithm, default_algorithm, settings_for
from pe_trainer.runs.recipes import recipe_for

RUN_FORMAT = 1
CONFIG = "run.json"
ALGO_PREFIX = "algo."
SIMULATOR, TOPICS = "simulator", "topics"


@dataclass(frozen=True)
class Plan:
    """All that decides a run's result, apart from its length."""

    game: Game
    team: str
    algo: str
    preset: str
    settings: Settings
    seed: int = 0
    opponent: str | None = None
    """A frozen opponent, in place of the pool."""
    init: str | None = None
    """The policy to start from."""
    source: str = SIMULATOR
    """Where transitions come from: the `simulator` or `topics`."""

    def to_dict(self) -> dict[str, Any]:
        """As plain data."""
        resolved = {"game": self.game.to_dict(), "settings": self.settings.model_dump(mode="json")}
        return vars(self) | resolved

    def to_json(self) -> str:
        """The text that `from_json` reads."""
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        """A plan that was resolved in another process."""
        data = json.loads(text)
        data["game"] = game_from_dict(data["game"], "The plan")
        data["settings"] = settings_for(data["algo"], data["preset"], data["settings"])
        return cls(**data)

    def among_many(self) -> "Plan":
        """On the CPU, unless a device is named: a run on each core does more than all of them on one GPU."""
        named = self.settings.device != "auto"
        return self if named else replace(self, settings=self.settings.replace(device="cpu"))

    def first_policy(self) -> Policy | None:
        """The policy that `init` names."""
        player = load_player(self.game, self.team, self.init) if self.init else None
        if not isinstance(player, Policy | None):
            raise PeError(f"Training can start from a policy file or run folder, which '{self.init}' is not.")
        if player is not None and (player.head == "fuzzy" or self.settings.family == "fuzzy"):
            raise PeError(
                f"Fuzzy rules are learned from nothing, so {self.algo} cannot start from '{self.init}'."
            )
        return player


def make_plan(
    game: str | Game,
    overrides: Iterable[str] = (),
    resume: Path | None = None,
    *,
    from_bags: bool = False,
    **given: Any,
) -> Plan:
    """Resolve names into a plan. `given` holds its other fields.

    An override that starts with `algo.` is a learner's setting; the others are the game's. What is left
    out, or None, is taken from the run in the folder `resume`, if there is one.
    """
    pairs = list(overrides)
    changes = parse_overrides(
        pair.removeprefix(ALGO_PREFIX) for pair in pairs if pair.startswith(ALGO_PREFIX)
    )
    resolved = load_game(game)
    stored = read_config(resume) if resume and (resume / CONFIG).exists() else {}
    chosen: dict[str, Any] = {"algo": None, "preset": "tuned", "team": None}
    chosen |= {field.name: stored[field.name] for field in fields(Plan) if field.name in stored}
    chosen |= {name: value for name, value in given.items() if value is not None}
    live, recipe = chosen.get("source") == TOPICS, recipe_for(resolved, chosen["preset"])
    if not live:  # where the referee has the game, and not the trainer
        resolved = recipe.applied_to(resolved)
    if stored and game == resolved.name == stored["game"]["game"]:
        resolved = game_from_dict(stored["game"], str(resume))
    resolved = load_game(resolved, [pair for pair in pairs if not pair.startswith(ALGO_PREFIX)])
    team = resolved.check_team(chosen["team"])
    chosen["algo"] = chosen["algo"] or default_algorithm(
        resolved, team, chosen["preset"], live=live, scarce=live or from_bags
    )
    check_algorithm(chosen["algo"], resolved, team, live=live)
    if stored and (chosen["algo"], chosen["preset"]) == (stored["algo"], stored["preset"]):
        changes = stored["settings"] | changes
    if recipe.pool and team == resolved.check_team(None):
        changes = {"pool": recipe.pool} | changes
    situation = {"live": live, "fine_tuning": bool(chosen.get("init"))}
    settings = settings_for(chosen["algo"], chosen["preset"], changes, game=resolved, **situation)
    chosen.update(game=resolved, team=team, settings=settings)
    return Plan(**chosen)


def read_config(folder: Path) -> dict[str, Any]:
    """The plan, budget and versions of the run in a folder."""
    file = folder / CONFIG
    try:
        config: dict[str, Any] = json.loads(file.read_bytes())
        check_format(config["format"], RUN_FORMAT, str(file))
        return {key: config[key] for key in (*(field.name for field in fields(Plan)), "budget", "versions")}
    except PeError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise PeError(f"{file} is not the config of a run ({error!r:.80}).") from None


@dataclass(frozen=True)
class Budget:
    """A run ends at the first of these that it reaches. Each counts from the run's very start."""

    seconds: float | None = None
    steps: int | None = None
    episodes: int | None = None

    def progress(self, seconds: float, steps: int, episodes: int) -> float:
        """How much is used: 0 at the start, 1 at the end."""
        pairs = ((seconds, self.seconds), (steps, self.steps), (episodes, self.episodes))
        return max((used / limit for used, limit in pairs if limit), default=0.0)
