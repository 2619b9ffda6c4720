"""Works out an algorithm's settings, once. What a user gave is used as given, or else refused."""

from collections.abc import Mapping
from typing import Any

from pe_core.config import Config
from pe_core.errors import PeError, unknown
from pe_core.game import Game
from pe_core.policies.players import LEARNED, preset_of
from pe_core.policies.policy import Policy
from pe_trainer.algorithms.registry import algorithms_for, settings_of, unmet_need
from pe_trainer.algorithms.settings import PpoSettings, ReplaySettings, Settings
from pe_trainer.runs import recipes
from pe_trainer.runs.recipes import Fields, Layer, Recipe, recipe_for

Limits = dict[str, tuple[Any, str]]
"""Settings that can have only one value here, each with the reason."""


def resolve(
    algo: str,
    preset: str,
    game: Game,
    team: str,
    given: Mapping[str, Any],
    *,
    live: bool = False,
    fine_tuning: bool = False,
    imitating: bool = False,
    compared: bool = False,
    init: Policy | None = None,
) -> Settings:
    """Weakest first: the preset, the game's recipe, the algorithm, a user's class, and what is `given`.

    Unless `imitating`, nothing is imitated but what `given` asks for.
    """
    kind, own = settings_of(algo)
    given = declared_by_user(kind) | dict(given)
    if need := unmet_need(algo, game, team, live=live):
        raise PeError(
            f"{algo} needs {need}, so it cannot train the {team} of '{game.name}' here."
            f" These can: {', '.join(algorithms_for(game, team, live=live))}."
        )
    recipe, values = recipe_for(game, preset), game_settings(game, team)
    layers = [recipes.PRESETS[preset], recipe.settings]
    if preset == "tuned" and live:
        layers += [recipes.LIVE, recipe.live, *[recipes.FINE_TUNING] * fine_tuning]
    elif preset == "tuned" and fine_tuning:
        layers.append(recipes.PPO_FINE_TUNING if issubclass(kind, PpoSettings) else recipes.FINE_TUNING)
    elif preset == "tuned":
        layers += _first_stage(recipe, game, team, given, imitating)
    for layer in layers + [recipes.COMPARED] * compared:
        for base, fields in layer.items():
            values |= fields if issubclass(kind, base) else {}
    values |= _opponents(recipe, given, first_team=team == game.check_team(None))
    if init:
        values |= {"imitation_steps": 0, "shared": init.network.copies == 1}
    values |= own | given
    if "critic" not in given and not (values.get("shared", True) and values.get("central", True)):
        values["critic"] = "concat"
    limits = limits_of(game, team, values.get("teacher"), live=live)
    limits |= _shape_of(init, algo, values) if init else {}
    settings = kind.checked(values | {key: value for key, (value, _) in limits.items() if key not in given})
    for key, (value, reason) in limits.items():
        if getattr(settings, key) != value:
            raise PeError(f"algo.{key} cannot be {given[key]}: {reason}.")
    if settings.teacher not in (None, *(scripts := game.scripts.get(team, ()))):
        raise unknown(f"scripted {team} for algo.teacher", str(settings.teacher), scripts)
    return settings


def default_algorithm(game: Game, team: str, preset: str, actor: Any, *, live: bool, scarce: bool) -> str:
    """The game's own, if it fits. Only an algorithm with replay makes the most of `scarce` transitions."""
    kind, _ = settings_of(algo := recipe_for(game, preset).algo)
    wasteful = scarce and not issubclass(kind, ReplaySettings)
    other_actor = actor is not None and (actor == "fuzzy") != ("fuzzy" in kind.actors)
    return "matd3" if wasteful or other_actor or unmet_need(algo, game, team, live=live) else algo


def game_settings(game: Game, team: str) -> Fields:
    """What holds for a game under every preset. A user's game takes it from the one that it derives from."""
    preset = preset_of(game)
    family = preset.rules if preset else ""
    teacher = recipes.TEACHERS.get(family, {}).get(team)
    scripted = teacher in game.scripts.get(team, ())
    return {"teacher": teacher if scripted else None, "bootstrap": family in recipes.BOOTSTRAPPED}


def limits_of(game: Game, team: str, teacher: str | None, *, live: bool) -> Limits:
    limits: Limits = {}
    if (layout := game.layout(team)).axis not in layout.vectors:
        limits["lens"] = "none", f"the {team} observes no vector '{layout.axis}' to look along"
    if teacher is None:
        limits["imitation_steps"] = (
            0,
            f"there is no script to imitate. Name one for the {team} as algo.teacher",
        )
    if live:
        limits["imitation_steps"] = 0, "nothing is imitated over topics"
        limits["privileged"] = False, "transitions hold no true state"
    return limits


def recipe_fields(game: Game, preset: str, algo: str | None) -> tuple[Fields, Fields]:
    """The game's fields that a preset changes for training, and the further ones for learning from scratch.

    None is one that the user's file or class gives.
    """
    given, recipe = game.model_fields_set | declared_by_user(type(game)).keys(), recipe_for(game, preset)
    fields = dict(recipe.game)
    for base, own in recipe.game_by_algorithm.items():
        fields |= own if issubclass(settings_of(algo or recipe.algo)[0], base) else {}
    always, for_scratch = (
        {key: own[key] for key in own if key not in given} for own in (fields, recipe.scratch_game)
    )
    return always, for_scratch


def declared_by_user(kind: type[Config]) -> Fields:
    """The defaults that a user's subclass gives."""
    own = [
        base for base in kind.__mro__ if base.__module__.partition(".")[0] not in {"pe_core", "pe_trainer"}
    ]
    names = {name for base in own for name in getattr(base, "__annotations__", {})}
    fields = [(name, field) for name, field in kind.model_fields.items() if not field.is_required()]
    return {name: field.get_default(call_default_factory=True) for name, field in fields if name in names}


def _opponents(recipe: Recipe, given: Fields, *, first_team: bool) -> Fields:
    """A rung that the user's own pool names is not held out."""
    named = given["pool"] if isinstance(given.get("pool"), dict) else {}
    held_out = tuple(name for name in recipe.held_out if not named.get(name))
    return {"held_out": held_out} | ({"pool": recipe.pool} if recipe.pool and first_team else {})


def _first_stage(recipe: Recipe, game: Game, team: str, given: Fields, imitating: bool) -> list[Layer]:
    """For an actor with random weights. To name a teacher or an expert is to ask for imitation."""
    if recipe.short_sighted and (imitating or given.get("expert")) and _needs_an_expert(game, team, given):
        return [recipe.short_sighted]
    teacher = given.get("teacher", game_settings(game, team)["teacher"])
    taught = teacher and given.get("imitation_steps", imitating or "teacher" in given)
    return [recipe.taught] if taught else [recipes.FROM_SCRATCH, recipe.from_scratch]


def _needs_an_expert(game: Game, team: str, given: Fields) -> bool:
    """The shipped policy is an expert only at its own rules. A user's choice of what to imitate stands."""
    chosen = given.keys() & {"teacher", "imitation_steps"} or not given.get("expert", LEARNED)
    ruled_out = not given.get("privileged", True) or given.get("lens") == "none"
    if (
        chosen
        or ruled_out
        or team != game.check_team(None)
        or type(preset := preset_of(game)) is not type(game)
    ):
        return False
    changed = {key for key in type(game).model_fields if getattr(game, key) != getattr(preset, key)}
    return changed - {"name"} == {"sensing_range"}


def _shape_of(init: Policy, algo: str, values: Fields) -> Limits:
    """The settings that give an actor the shape of the policy that it starts from."""
    shape, (kind, _) = init.network.settings, settings_of(algo)
    if not shape and ":" not in str(values.get("actor")):
        raise PeError(
            "The policy to start from has an actor of its own. Name it: --set algo.actor=module:Class."
        )
    rules = values.get("rules", "table") if "rules" in kind.model_fields else None
    if shape.get("rules") != rules:
        raise PeError(f"{algo} cannot start from a policy whose network is {shape or 'a class of its own'}.")
    shape |= {"lens": init.lens} if shape else {}
    shape |= {"shared": False} if init.network.copies > 1 else {}
    return {key: (value, f"the policy to start from has {value}") for key, value in shape.items()}
