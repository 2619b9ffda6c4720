"""`pe bag`: what a bag holds, and what can be learned from it. None of it needs ROS."""

from __future__ import annotations

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pe_bringup import bag_text, options

if TYPE_CHECKING:
    from pe_analysis.bag.timeline.recording import Recording

_FILE = click.Path(dir_okay=False, path_type=Path)

bag_argument = click.argument("bag", type=click.Path(path_type=Path))
game_option = click.option("--game", help="The game, if the bag lacks one, or if it is your own module:Name.")
fleet_option = click.option(
    "--fleet",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A fleet file, to name the robots' topics and put them in the arena frame.",
)


@click.group("bag")
def command() -> None:
    """Explain, replay and learn from bags.

    BAG is a rosbag2 folder, or one .mcap or .db3 file. None of these commands needs ROS.
    """


@command.command()
@bag_argument
@options.as_json
def info(bag: Path, as_json: bool) -> None:
    """List topics, counts, rates and gaps."""
    from pe_analysis.bag.info import info

    result = info(bag)
    _show(result, bag_text.info(result), as_json=as_json)


@command.command()
@bag_argument
@click.argument("other", required=False, type=click.Path(path_type=Path))
@click.option("--out", type=_FILE, help="The page. [default: NAME.html, after the bag]")
@game_option
@fleet_option
@options.force
@options.as_json
def report(
    bag: Path, other: Path | None, out: Path | None, force: bool, as_json: bool, **source: Any
) -> None:
    """Write one HTML page that shows what happened. With OTHER, two bags side by side."""
    from pe_analysis.bag.metrics.analysis import Analysis
    from pe_analysis.bag.report import write_report
    from pe_analysis.bag.storage.reader import bag_name

    bags = [path for path in (bag, other) if path]
    out = out or Path("-vs-".join(map(bag_name, bags)) + ".html")
    _check_out(out, ".html", ".htm", force=force)
    analyses = [Analysis(_open(path, **source)) for path in bags]
    write_report(analyses, out)
    first, *rest = summaries = [analysis.summary for analysis in analyses]
    result = first | {"page": str(out.absolute())} | ({"other": rest[0]} if rest else {})
    text = "\n".join([*map(bag_text.report, summaries), f"The report is {result['page']}"])
    _show(result, text, as_json=as_json)


@command.command()
@bag_argument
@options.policy
@click.option("--team", help="The team that it plays. [default: the game's first]")
@click.option(
    "--perception",
    type=click.Choice(["recorded", "lidar"]),
    default="recorded",
    show_default=True,
    help="Take the tracks as they were, or make them again from the scans.",
)
@click.option("--out", type=_FILE, help="Write every command, recorded and replayed, as .csv or .parquet.")
@game_option
@options.force
@options.as_json
def replay(
    bag: Path,
    policy: str | None,
    team: str | None,
    perception: str,
    out: Path | None,
    force: bool,
    as_json: bool,
    game: str | None,
) -> None:
    """Run a policy over the recorded tracks, and show where its commands differ."""
    from pe_analysis.bag.replay import replay

    if out:
        from pe_analysis.bag.export import is_table, write_table

        _check_out(out, ".csv", ".parquet", force=force, is_ours=partial(is_table, "replay"))
    result, table = replay(
        _open(bag, game=game, every_track=True), team, policy, from_scans=perception == "lidar"
    )
    if out:
        write_table(table, out)
    _show(result, bag_text.replay(result), as_json=as_json)


@command.command()
@bag_argument
@click.option("--out", type=_FILE, help="The game file. [default: NAME-fitted.yaml, after the bag]")
@game_option
@fleet_option
@options.force
@options.as_json
def fit(bag: Path, out: Path | None, force: bool, as_json: bool, **source: Any) -> None:
    """Estimate the robots' delay, gain, acceleration and sightings, and write a game to retrain with."""
    from pe_analysis.bag.fit import fit
    from pe_analysis.bag.storage.reader import bag_name
    from pe_core.files import write_yaml
    from pe_core.outputs import output_path

    out = out or Path(f"{bag_name(bag)}-fitted.yaml")
    _check_out(out, ".yaml", ".yml", force=force)
    result, game = fit(_open(bag, **source))
    with output_path(out) as scratch:
        write_yaml(scratch, game.to_dict())
    retrain = f"Retrain with: pe train {shlex.quote(str(out))} --init POLICY --out DIR"
    _show(result | {"game_file": str(out.absolute())}, f"{bag_text.fit(result)}\n{retrain}", as_json=as_json)


@command.command()
@bag_argument
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="The folder. [default: NAME-tables]"
)
@click.option(
    "--format", "kind", type=click.Choice(["csv", "parquet"]), help="Only this one. [default: both]"
)
@game_option
@fleet_option
@options.force
@options.as_json
def export(bag: Path, out: Path | None, kind: str | None, force: bool, as_json: bool, **source: Any) -> None:
    """Write poses, commands, tracks, decisions, episodes and events as CSV and Parquet tables."""
    from pe_analysis.bag.export import check_folder, export
    from pe_analysis.bag.storage.reader import bag_name
    from pe_core import PeError

    out, formats = out or Path(f"{bag_name(bag)}-tables"), [kind] if kind else ["csv", "parquet"]
    check_folder(out, formats, force=force)
    recording = _open(bag, every_track=True, **source)
    if not (files := export(recording, out, formats)):
        raise PeError(f"{bag} has no poses, commands, tracks or events to export. See `pe bag info`.")
    result = {"bag": str(bag), "folder": str(out.absolute()), "files": files, "notes": recording.notes}
    _show(result, "\n".join(f"{out / name}: {rows:,} rows" for name, rows in files.items()), as_json=as_json)


def _open(bag: Path, game: str | None, fleet: Path | None = None, *, every_track: bool = False) -> Recording:
    from pe_analysis.bag.timeline.recording import Recording
    from pe_core import load_game
    from pe_deploy.fleet import Fleet

    return Recording(
        bag, load_game(game) if game else None, Fleet(fleet) if fleet else None, every_track=every_track
    )


def _check_out(out: Path, *suffixes: str, **guard: Any) -> None:
    """Not even `--force` writes over a bag."""
    from pe_core.outputs import check_output

    if out.suffix.lower() not in suffixes or out.name == "metadata.yaml":
        raise click.BadParameter(
            f"name a {' or '.join(suffixes)} file that is no part of a bag.", param_hint="--out"
        )
    check_output(out, **guard)


def _show(result: dict[str, Any], text: str, *, as_json: bool) -> None:
    for each in (result, result.get("other", {})):
        bag_text.warn(each.get("bag", ""), each.get("notes", ()))
    options.show(result, text, as_json=as_json)
