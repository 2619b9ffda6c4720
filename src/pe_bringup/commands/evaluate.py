"""`pe eval`: scores a policy in the batched simulator."""

import click

from pe_bringup import options


@click.command("eval")
@options.game
@options.policy
@options.opponent
@click.option(
    "--team", help="The team that the policy plays. [default: the policy's own, or the game's first]"
)
@options.episodes(1000)
@options.overrides
@options.seed
@options.as_json
def command(
    *,
    game: str,
    policy: str | None,
    opponent: str | None,
    team: str | None,
    episodes: int,
    overrides: tuple[str, ...],
    seed: int,
    as_json: bool,
) -> None:
    """Score a policy against one opponent, or the whole ladder."""
    from pe_core import evaluate, load_game

    result = evaluate(load_game(game, overrides), policy, opponent, team=team, episodes=episodes, seed=seed)
    width = max(len("opponent"), *map(len, result["rungs"]))
    lines = [f"{'opponent':<{width}}  success      95% interval  failures  mean time  contacts"]
    for name, rung in result["rungs"].items():
        interval = "{:6.1%} to {:6.1%}".format(*rung["ci95"]) if rung["ci95"] else "one fixed start"
        took = "-" if rung["mean_success_s"] is None else f"{rung['mean_success_s']:.1f} s"
        lines.append(
            f"{name:<{width}}  {rung['success_rate']:7.1%}  {interval:>16}"
            f"  {rung['failures']:8}  {took:>9}  {rung['contacts']:8}"
        )
    lines.append(
        f"{result['policy']} ({result['team']}) in {result['game']}: {result['success_rate']:.1%} against"
        f" {result['opponent']}, over {episodes} episodes of seed {seed}."
    )
    if reach := result.get("capture_distance"):
        lines[-1] += f" The capture distance was {reach:.3f} m, on average."
    lines[-1] += "".join(f" {note}" for note in options.missing_notes(result["missing_rungs"]))
    options.show(result, "\n".join(lines), as_json=as_json)
