"""Who may play a team: a script, a policy file, or the user's own class."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pe_core.errors import PeError, unknown
from pe_core.game import Game
from pe_core.games.registry import PRESETS
from pe_core.policies import provenance
from pe_core.policies.actor import Actor
from pe_core.policies.onnx import OnnxPolicy, is_onnx
from pe_core.policies.policy import Policy
from pe_core.policies.user_player import UserPlayer

SHIPPED = Path(__file__).parent / "shipped"
LEARNED = "learned"
"""The name of a team's shipped policy, and so of the top rung of its ladder."""
PAPER = "paper"
"""The shipped policy that the game's own paper's method learned from random weights."""
PAPER_METHODS = {"tag": "deper-matd3", "pursuit": "deper-matd3", "shadow": "p3c-maddpg", "chase": "fuzzy-dqn"}
PAPER_METHODS |= {"formation": "guided-dqn", "escort": "balanced-ppo"}
"""By the name of a game's rules."""

BEST_POLICY = "best.safetensors"


@dataclass(frozen=True)
class Script:
    """A scripted player. It runs inside the game, on the robot's view, every tick."""

    name: str
    number: int


Player = Script | Actor


def preset_of(game: Game) -> Game | None:
    """The preset that a game is, or that its class derives from. Of several, the most alike."""
    if game.name in PRESETS:
        return PRESETS[game.name]
    parents = [preset for preset in PRESETS.values() if isinstance(game, type(preset))]

    def likeness(preset: Game) -> int:
        own = preset.model_fields_set - {"name"}
        return len(own) if all(getattr(game, key) == getattr(preset, key) for key in own) else -1

    return max(parents, key=likeness, default=None)


def shipped_path(game: Game, team: str) -> Path:
    """Where the trained policy for `team` lies, if there is one."""
    preset = preset_of(game)
    return SHIPPED / f"{preset.name if preset else ''}.{team}.safetensors"


def paper_path(game: Game, team: str) -> Path:
    """Where that policy lies. If it is also the best, it is the one shipped policy."""
    preset, best = preset_of(game), shipped_path(game, team)
    if not preset or preset.rules not in PAPER_METHODS or team != game.check_team(None):
        raise PeError(
            f"No '{PAPER}' policy ships for the {team} of '{game.name}'. There is one for the first team of"
            f" {', '.join(name for name, own in PRESETS.items() if own.rules in PAPER_METHODS)}."
        )
    return own if (own := best.with_suffix(f".{PAPER}{best.suffix}")).exists() else best


def opponents_met(game: Game, team: str, player: Player) -> list[str] | None:
    """The names of those that a policy was trained against; None if it does not say, or is no policy."""
    if not isinstance(player, Policy) or not (other := game.other_team(team)):
        return None
    return provenance.trained_against(player.provenance, game.scripts.get(other, ()), ladder(game, other))


def missing_rungs(game: Game, team: str) -> dict[str, str]:
    """The shipped policy and the reason, if `team` has one that cannot be an opponent in this game."""
    path = shipped_path(game, team)
    found = Policy.load(path).differences(game, team, any_scale=True) if path.exists() else []
    return {LEARNED: found[0]} if found else {}


def ladder(game: Game, team: str) -> list[str]:
    """The names of the fixed players of `team`: its scripts, and its shipped policy if that can play."""
    fits = shipped_path(game, team).exists() and not missing_rungs(game, team)
    return [*game.scripts.get(team, ()), *[LEARNED] * fits]


def load_policy(source: str | Path, team: str | None = None) -> Policy | OnnxPolicy:
    """A preset's shipped policy, a policy file, an ONNX file, or the best policy of a run folder."""
    if isinstance(source, str) and source in PRESETS:
        source = shipped_path(PRESETS[source], PRESETS[source].check_team(team))
    elif not Path(source).exists():
        raise unknown("preset, file or run folder", str(source), PRESETS)
    path = Path(source) / BEST_POLICY if Path(source).is_dir() else Path(source)
    policy = OnnxPolicy(path) if is_onnx(path) else Policy.load(path)
    if policy.team and team not in {None, policy.team}:
        raise PeError(f"The policy {source} plays the team '{policy.team}', not '{team}'.")
    return policy


def load_player(game: Game, team: str, spec: str | None = None, *, opponent: bool = False) -> Player:
    """The player that `spec` names, checked against the game; by default the shipped policy.

    As an `opponent`, which any team but the first is, that plays at whatever speeds the game has.
    """
    scripts = game.scripts.get(team, ())
    if spec in scripts:
        return Script(spec, scripts.index(spec))
    if spec is None or spec == LEARNED:
        path = shipped_path(game, team)
        if not path.exists():
            raise PeError(
                f"No trained {team} ships for '{game.name}'. Make one with `pe train`, or name a scripted"
                f" player: {', '.join(scripts) or 'there is none'}."
            )
    elif spec == PAPER:
        path = paper_path(game, team)
    elif Path(spec).exists():
        path = Path(spec)
    elif ":" in spec:
        return UserPlayer(game, team, spec)
    else:
        choices = [*ladder(game, team), "a policy file", "a run folder", "module:Name"]
        raise unknown(f"{team} player", spec, choices)
    any_scale = path.parent == SHIPPED and (opponent or team != game.check_team(None))
    return load_policy(path).fitted(game, team, spec or f"shipped for {game.name}", any_scale=any_scale)


def own_team(game: Game, spec: str | None) -> str | None:
    """The team that a script's name or a policy file tells, if it tells one of this game's."""
    teams: list[Any] = [team for team in game.teams if spec in game.scripts.get(team, ())]
    if not teams and spec not in {None, LEARNED, PAPER} and Path(str(spec)).exists():
        teams = [load_policy(Path(str(spec))).team]
    return next((team for team in teams if team in game.teams), None)


def identity(player: Player, spec: str | None) -> dict[str, Any]:
    """What a bag says of who played: the name given, and for a policy the SHA-256 of its file."""
    about: dict[str, Any] = {"player": spec or LEARNED}
    if isinstance(player, Policy | OnnxPolicy):
        about |= {"sha256": player.file_sha256, "version": player.version}
    return about
