"""What a run is asked to do, and how `run.json` holds that."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from pe_core.config import import_object, parse_overrides
from pe_core.errors import PeError, unknown
from pe_core.game import Game
from pe_core.games.registry import check_format, game_from_dict, load_game
from pe_core.policies.players import load_player
from pe_core.policies.policy import Policy
from pe_core.policies.provenance import imitated
from pe_trainer.algorithms.registry import settings_of
from pe_trainer.algorithms.settings import CO_TRAINED, Settings
from pe_trainer.runs.format_1 import upgraded_config
from pe_trainer.runs.recipes import PRESETS
from pe_trainer.runs.resolve import default_algorithm, game_settings, limits_of, recipe_fields, resolve

RUN_FORMAT = 2
CONFIG = "run.json"
ALGO_PREFIX = "algo."
SIMULATOR, TOPICS = "simulator", "topics"


@dataclass(frozen=True)
class Plan:
    """All that decides a run's result, apart from its length. Nothing in it is changed afterwards."""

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
    rival: Settings | None = None
    """The settings of the opponent that learns in self-play, if there is one."""

    @property
    def imitates(self) -> list[str]:
        """The players that this run imitates."""
        return imitated({"settings": vars(self.settings)})

    def to_dict(self) -> dict[str, Any]:
        """As plain data."""
        dumped = {
            key: own.model_dump(mode="json") for key, own in vars(self).items() if isinstance(own, Settings)
        }
        return vars(self) | {"game": self.game.to_dict(), **dumped}

    @classmethod
    def from_dict(cls, data: dict[str, Any], origin: str = "The plan") -> "Plan":
        """A plan that was resolved in another process."""
        settings = settings_of(data["algo"])[0].checked(data["settings"])
        rival = data["rival"] and settings_of(settings.rival or data["algo"])[0].checked(data["rival"])
        parsed: dict[str, Any] = {
            "game": game_from_dict(data["game"], origin),
            "settings": settings,
            "rival": rival,
        }
        return cls(**{field.name: data[field.name] for field in fields(cls)} | parsed)

    def on_device(self, device: str) -> "Plan":
        """The same run, learning on another device."""
        rival = self.rival and self.rival.replace(device=device if self.rival.device != "cpu" else "cpu")
        return replace(self, settings=self.settings.replace(device=device), rival=rival)

    def among_many(self) -> "Plan":
        """On the CPU, unless a device is named: a run on each core does more than all of them on one GPU."""
        return self.on_device("cpu") if self.settings.device == "auto" else self


def first_policy(game: Game, team: str, init: str | None) -> Policy | None:
    """The policy that `init` names."""
    player = load_player(game, team, init) if init else None
    if not isinstance(player, Policy | None):
        raise PeError(f"Training can start from a policy file or run folder, which '{init}' is not.")
    return player


def make_plan(
    game: str | Game,
    overrides: Iterable[str] = (),
    resume: Path | None = None,
    *,
    from_bags: bool = False,
    compared: bool = False,
    **given: Any,
) -> Plan:
    """Resolve names into a plan. `given` holds its other fields.

    An override that starts with `algo.` is a setting of the algorithm; the others are the game's. What is
    left out, or None, is taken from the run in the folder `resume`, if there is one.

    A game's recipe may begin with imitation, unless an algorithm is named or the run is to be `compared`.
    """
    pairs = list(overrides)
    changes = parse_overrides(
        pair.removeprefix(ALGO_PREFIX) for pair in pairs if pair.startswith(ALGO_PREFIX)
    )
    resolved = load_game(game)
    stored = (
        Plan.from_dict(read_config(resume), str(resume)) if resume and (resume / CONFIG).exists() else None
    )
    chosen: dict[str, Any] = dict(vars(stored)) if stored else {"preset": "tuned"}
    chosen |= {name: value for name, value in given.items() if value is not None}
    if (preset := chosen["preset"]) not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    live = chosen.get("source") == TOPICS
    tuning, for_scratch = recipe_fields(resolved, preset, chosen.get("algo"))
    game_pairs = [pair for pair in pairs if not pair.startswith(ALGO_PREFIX)]
    if stored and game == resolved.name == stored.game.name:
        resolved = stored.game
    elif stored:
        kept = {key: getattr(stored.game, key, new) for key, new in (tuning | for_scratch).items()}
        resolved = resolved.replace(**kept)
    elif not (live or from_bags):  # whose rewards were paid by the game as it stands
        resolved = resolved.replace(**tuning)
    resolved = load_game(resolved, game_pairs)
    team = resolved.check_team(chosen.get("team"))
    chosen.update(game=resolved, team=team)
    _check_opponents(resolved, chosen.get("opponent"), changes, live=live)
    if stored and (chosen["algo"], preset) == (stored.algo, stored.preset):
        plan = replace(Plan(**chosen), settings=stored.settings.replace(**changes))
        return plan.on_device(plan.settings.device)

    init = first_policy(resolved, team, chosen.get("init"))
    actor = changes.get("actor", init and init.network.settings.get("actor"))
    algo = chosen.get("algo") or default_algorithm(
        resolved, team, preset, actor, live=live, scarce=live or from_bags
    )
    asked = {"live": live, "fine_tuning": bool(init), "imitating": not (compared or chosen.get("algo"))}
    settings = resolve(algo, preset, resolved, team, changes, init=init, compared=compared, **asked)
    if ":" in settings.actor:
        import_object(settings.actor)
    if from_bags and settings.privileged:
        raise PeError(
            "algo.privileged cannot be true with --from-bag: a bag's transitions hold no true state."
        )
    chosen.update(algo=algo, settings=settings, rival=None)
    plan = Plan(**chosen)
    if for_scratch and not (stored or live or from_bags or init or plan.imitates):
        plan = replace(plan, game=load_game(resolved.replace(**for_scratch), game_pairs))
    return replace(plan, rival=_rival(plan, changes))


def _check_opponents(game: Game, opponent: str | None, changes: dict[str, Any], *, live: bool) -> None:
    """Refuse those that would never play."""
    game.check_opponent(opponent)
    for key in ("pool", "rival"):
        if changes.get(key):
            game.check_opponent(f"algo.{key}")
            if opponent or live:
                raise PeError(
                    f"algo.{key} has no effect where one opponent plays: with --opponent, or over topics."
                )


def _rival(plan: Plan, changes: dict[str, Any]) -> Settings | None:
    """Its own algorithm's settings; or the user's, as far as they can hold for the other team."""
    game, settings, other = plan.game, plan.settings, plan.game.other_team(plan.team)
    if not other or plan.opponent or plan.source == TOPICS or not settings.pool.get(CO_TRAINED):
        return None
    if settings.rival:
        return resolve(
            settings.rival,
            plan.preset,
            game,
            other,
            {"device": settings.device} if "device" in changes else {},
        )
    limits = limits_of(game, other, game_settings(game, other)["teacher"], live=False)
    shared = {key: value for key, value in changes.items() if key not in {"teacher", "expert", *limits}}
    imitating = settings.imitation_steps > 0
    return resolve(
        plan.algo, plan.preset, game, other, shared, fine_tuning=bool(plan.init), imitating=imitating
    )


def read_config(folder: Path) -> dict[str, Any]:
    """The plan, budget and versions of the run in a folder, in today's format."""
    file = folder / CONFIG
    try:
        config: dict[str, Any] = json.loads(file.read_bytes())
        check_format(config["format"], RUN_FORMAT, str(file))
        config = upgraded_config(config, folder) if int(config["format"]) == 1 else config
        Budget(**config["budget"]).progress(0.0, 0, 0)
        return config | {field.name: config[field.name] for field in fields(Plan)}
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
