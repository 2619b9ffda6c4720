"""`pe eval`: scores policies in the batched simulator."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from pe_bringup import options

if TYPE_CHECKING:
    from pe_core.game import Game

PICTURED_EPISODES = 6


@click.command("eval")
@options.game
@click.option(
    "--policy",
    "policies",
    multiple=True,
    metavar="POLICY",
    help=f"Who plays: {options.PLAYER}. Repeat it for cross-play. [default: the shipped policy]",
)
@click.option(
    "--opponent",
    "opponents",
    multiple=True,
    metavar="POLICY",
    help="Who it plays against. Repeat it for cross-play. [default: the whole ladder]",
)
@click.option(
    "--team", help="The team that the policy plays. [default: the policy's own, or the game's first]"
)
@options.episodes(1000)
@click.option(
    "--best-response",
    "response_steps",
    type=options.STEPS,
    metavar="STEPS",
    help="Train a new opponent against each policy for this many steps, as cross-play's last column.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep those opponents' runs in this folder, and go on from the ones there.",
)
@click.option(
    "--picture",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the worst rung's first episodes (.gif, .mp4, .png, .svg, .pdf), or cross-play's heat map.",
)
@click.option("--failures", is_flag=True, help="Draw only episodes that were lost.")
@options.force
@options.overrides
@options.seed
@options.as_json
def command(
    *,
    game: str,
    policies: tuple[str, ...],
    opponents: tuple[str, ...],
    response_steps: int | None,
    out: Path | None,
    picture: Path | None,
    failures: bool,
    force: bool,
    overrides: tuple[str, ...],
    as_json: bool,
    **same: Any,
) -> None:
    """Score a policy against one opponent, or the whole ladder.

    With several policies or opponents, it gives a table of each against each.
    """
    from pe_core import evaluate, load_game

    crossed = bool(policies[1:] or opponents[1:] or response_steps)
    if failures and (crossed or not picture):
        raise click.UsageError("--failures needs --picture, with one policy and at most one opponent.")
    if out and not response_steps:
        raise click.UsageError("--out holds the runs of --best-response, which is not given.")
    loaded = load_game(game, overrides)
    if picture:
        from pe_analysis.picture import STILLS, SUFFIXES, check_destination

        check_destination(picture, force=force, suffixes=STILLS if crossed else SUFFIXES)
    if crossed:
        with TemporaryDirectory() as scratch:
            same["responses"] = (response_steps, out or Path(scratch)) if response_steps else None
            result, text = _cross_play(loaded, policies, opponents, picture, same)
    else:
        result = evaluate(loaded, *(policies or [None]), *opponents, **same)
        text = _describe(result)
        if picture and not _draw(loaded, result, picture, failures=failures):
            text, picture = f"{text}\nNo episode was lost, so there is no picture.", None
    if picture:
        result["picture"] = str(picture.absolute())
        text += f"\nThe picture is {result['picture']}"
    options.show(result, text, as_json=as_json)


def _cross_play(
    game: "Game", policies: tuple[str, ...], opponents: tuple[str, ...], picture: Path | None, same: Any
) -> tuple[dict[str, Any], str]:
    from pe_core.outputs import output_path
    from pe_core.policies.players import LEARNED
    from pe_trainer.experiments import cross_play

    result = cross_play.cross_play(game, policies or [LEARNED], opponents, **same)
    if picture:
        with output_path(picture) as scratch:
            cross_play.draw(result, scratch)
    return result, cross_play.describe(result)


def _describe(result: dict[str, Any]) -> str:
    from pe_core.policies.provenance import imitation_note

    rungs = {name + "*" * bool(rung["trained_against"]): rung for name, rung in result["rungs"].items()}
    width = max(len("opponent"), *map(len, rungs))
    lines = [f"{'opponent':<{width}}  success      95% interval  failures  mean time  contacts"]
    for name, rung in rungs.items():
        interval = "{:6.1%} to {:6.1%}".format(*rung["ci95"]) if rung["ci95"] else "one fixed start"
        took = "-" if rung["mean_success_s"] is None else f"{rung['mean_success_s']:.1f} s"
        lines.append(
            f"{name:<{width}}  {rung['success_rate']:7.1%}  {interval:>16}"
            f"  {rung['failures']:8}  {took:>9}  {rung['contacts']:8}"
        )
    if any(rung["trained_against"] for rung in rungs.values()):
        lines.append("* The policy was trained against this opponent.")
    lines.append(
        f"{result['policy']} ({result['team']}) in {result['game']}: {result['success_rate']:.1%} against"
        f" {result['opponent']}, over {result['episodes']} episodes of seed {result['seed']}."
    )
    if result["algo"]:
        lines[-1] += f" It was trained by {result['algo']}{imitation_note(result['imitated'])}."
    if reach := result.get("capture_distance"):
        lines[-1] += f" The capture distance was {reach:.3f} m, on average."
    lines[-1] += "".join(f" {note}" for note in options.missing_notes(result["missing_rungs"]))
    return "\n".join(lines)


def _draw(game: "Game", result: dict[str, Any], picture: Path, *, failures: bool) -> bool:
    """Play some of the headline's episodes again, one by one. Returns whether there was any to draw."""
    from pe_analysis.picture import save
    from pe_core.policies.players import load_player
    from pe_core.sim.adapters.rendering import Played
    from pe_core.sim.evaluation import trace

    team, seed, episodes = result["team"], result["seed"], []
    players = {team: load_player(game, team, result["policy"])}
    if other := game.other_team(team):
        players[other] = load_player(game, other, result["opponent"], opponent=True)
    seeded = game.for_seed(seed)
    for index in result["first_failures"] if failures else range(result["episodes"]):
        path, success, seconds = trace(game, players, seed, index, team)
        if not (failures and success):  # a player that draws its own random numbers may win this time
            title = f"Episode {index}: {'success' if success else 'failure'}, {seconds:.1f} s"
            episodes.append(Played(path, title, seeded.floor(index), row_ticks=game.decision_ticks))
        if len(episodes) == PICTURED_EPISODES:
            break
    if episodes:
        save(seeded, episodes, picture)
    return bool(episodes)
