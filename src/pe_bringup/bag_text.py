"""The results of `pe bag`, as text for a terminal."""

from collections.abc import Sequence
from typing import Any

import click

_PLACES = 8


def printable(text: str) -> str:
    """A name from a bag must not steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def warn(bag: str, notes: Sequence[str]) -> None:
    for note in notes:
        click.echo(printable(f"Warning: {bag}: {note}"), err=True)


def info(result: dict[str, Any]) -> str:
    rows = [
        (
            name,
            t["type"],
            f"{t['count']:,}",
            _n(t["rate_hz"], ".1f"),
            str(t["gaps"]),
            _n(t["longest_silence_s"], ".2f"),
        )
        for name, t in result["topics"].items()
    ]
    table = _table(("topic", "type", "messages", "Hz", "gaps", "longest silence (s)"), rows, texts=2)
    return f"{table}\n{result['messages']:,} messages in {result['duration_s']:,.1f} s."


def report(result: dict[str, Any]) -> str:
    lines = [f"{result['bag']}: {result['duration_s']:,.1f} s, {len(result['robots'])} robots"]
    if episodes := result["episodes"]:
        lines[0] += f", {episodes - result['failures']} successes in {episodes} episodes"
    if result["early_stops"]:
        lines[0] += f", {result['early_stops']} stopped early"
    if result["contacts"] is not None:
        lines[0] += f", {result['contacts']} contacts"
    rows = [
        (
            name,
            _n(r["path_length"], ".3f"),
            _n(r["mean_commanded_speed"], ".3f"),
            _n(r["mean_speed"], ".3f"),
            _n(r["filter_share"], ".1%"),
            str(r["dropouts"]),
        )
        for name, r in result["robots"].items()
    ]
    head = ("robot", "path (m)", "commanded (m/s)", "measured (m/s)", "filtered", "dropouts")
    return "\n".join(lines + [_table(head, rows)] * bool(rows))


def replay(result: dict[str, Any]) -> str:
    robots = result["robots"]
    rows = [
        (
            name,
            _player(r["recorded"]),
            f"{r['commands']:,}",
            f"{r['differing']:,}",
            *(f"{r[key]:.2g}" for key in ("mean_speed_difference", "mean_turn_difference", "max_difference")),
        )
        for name, r in robots.items()
    ]
    head = ("robot", "recorded player", "commands", "differing", "mean (m/s)", "mean (rad/s)", "largest")
    lines = [_table(head, rows, texts=2)]
    places = sorted(
        ((p, name) for name, r in robots.items() for p in r["places"]), key=lambda p: -p[0]["max_difference"]
    )
    if not places:
        return (
            f"{lines[0]}\n{_player(result['replayed'])} gives the same commands, to {result['tolerance']:g}."
        )
    lines.append(
        f"{_player(result['replayed'])} differs in {len(places):,} stretches. The largest differences:"
    )
    lines += [
        f"  {name}, episode {p['episode']}, {p['start_s']:.1f} to {p['end_s']:.1f} s:"
        f" {p['max_difference']:.3g}"
        for p, name in places[:_PLACES]
    ]
    return "\n".join(lines)


def fit(result: dict[str, Any]) -> str:
    robots = result["robots"]
    rows = [
        (
            name,
            f"{r['pose_source']} ({r['pose_topic']})",
            f"{1e3 * r['delay_s']:.0f} +/- {1e3 * r['delay_error_s']:.0f}",
            f"{r['gain']:.3f} +/- {r['gain_error']:.3f}",
            _n(r["accel"], ".2f", "not reached"),
            _n(r["turn_gain"], ".3f"),
            _n(r["top_speed"], ".2f", "not reached"),
            _n(r["loop_delay_s"] and 1e3 * r["loop_delay_s"], ".0f"),
        )
        for name, r in robots.items()
        if not r["problem"]
    ]
    head = ("robot", "from", "delay (ms)", "gain", "accel (m/s^2)", "turn gain", "top (m/s)", "loop (ms)")
    lines = [_table(head, rows, texts=2)]
    lines += [
        printable(f"{name} was not fitted: {r['problem']}.") for name, r in robots.items() if r["problem"]
    ]
    if any(robot.get("pose_source") == "wheel odometry" for robot in robots.values()):
        lines.append(
            "Wheel odometry cannot show slip or a wrong wheel radius. Record an outside pose to see those."
        )
    fields = (f"{key}={value}".removesuffix(".0") for key, value in result["fields"].items())
    lines.append(f"The game has {', '.join(fields)}.")
    return "\n".join(lines)


def _player(about: dict[str, Any] | None) -> str:
    return f"{about.get('player', '')} {about.get('sha256', '')[:8]}".strip() if about else "unknown"


def _n(value: float | None, form: str, unknown: str = "-") -> str:
    return unknown if value is None else format(value, form)


def _table(head: Sequence[str], rows: Sequence[Sequence[str]], texts: int = 1) -> str:
    """The first `texts` columns are set left, and the rest right."""
    lines = [[printable(cell) for cell in row] for row in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[k]) if k < texts else cell.rjust(widths[k]) for k, cell in enumerate(line)
        )
        for line in lines
    )
