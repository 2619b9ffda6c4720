"""A study's table and learning curves, with 95% intervals over seeds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from scipy import stats

from pe_core.files import atomic_path, write_atomic
from pe_core.games.registry import load_game
from pe_core.state import Array
from pe_trainer.experiments.metrics import METRICS
from pe_trainer.experiments.studies import Study
from pe_trainer.runs.folder import read_curves

CURVE_POINTS = 100
RATES = ("train/success", "validation/worst")
OPPONENTS = {"co_trained": "Against its co-trained opponent", "ladder": "Against the worst rung"}


def mean_and_margin(values: Array | Sequence[float]) -> tuple[Array, Array]:
    """The mean over the first axis, and half the width of its 95% Student interval (0 for one value)."""
    values = np.asarray(values, float)
    if len(values) < 2:
        return values.mean(0), np.zeros_like(values.mean(0))
    return values.mean(0), stats.t.ppf(0.975, len(values) - 1) * values.std(0, ddof=1) / len(values) ** 0.5


def write_report(study: Study, results: list[dict[str, Any]], out: Path) -> tuple[dict[str, Any], str]:
    """Write `table.md` and `curves.png`. Returns the figures by method, and the table."""
    by_method = {method: [r for r in results if r["method"] == method] for method in study.published}
    summary = {method: _summarise(trials, study.metrics) for method, trials in by_method.items()}
    table = _table(study, summary)
    write_atomic(out / "table.md", table + "\n")
    _plot(study, by_method, out / "curves.png")
    return summary, table


def _summarise(trials: list[dict[str, Any]], metrics: tuple[str, ...]) -> dict[str, Any]:
    columns = {key: [t[key]["success_rate"] for t in trials] for key in OPPONENTS if key in trials[0]}
    columns |= {key: [t[key] for t in trials] for key in ("seconds", "env_steps")}
    columns |= {key: [t[key] for t in trials if t[key] is not None] for key in metrics}
    return {
        key: dict(zip(("mean", "margin95"), map(float, mean_and_margin(values)), strict=True), values=values)
        for key, values in columns.items()
        if values
    }


def _table(study: Study, summary: dict[str, Any]) -> str:
    first = next(iter(summary.values()))
    opponents = [key for key in OPPONENTS if all(key in figures for figures in summary.values())]
    alone = len(load_game(study.game).teams) == 1
    titles = ["Success"] if alone else [OPPONENTS[key] for key in opponents]
    rows = [["Method", "Published", *titles, *(METRICS[key].title for key in study.metrics), "Training time"]]
    rows.append(["---"] * len(rows[0]))
    for method, figures in summary.items():
        rates = [_cell(figures[key], 1, "%") for key in opponents]
        rates += [_cell(figures.get(key), METRICS[key].digits) for key in study.metrics]
        rows.append(
            [f"`{method}`", study.published[method] or "-", *rates, f"{figures['seconds']['mean']:.0f} s"]
        )
    if not study.source:
        rows = [[row[0], *row[2:]] for row in rows]
    seeds = len(first["seconds"]["values"])
    note = f"Mean and 95% interval over {seeds} seeds" if seeds > 1 else "One seed"
    note += f", each last policy on {study.test_episodes} fresh episodes of `{study.game}`."
    note += f" Published: {study.source}." * bool(study.source)
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", note])


def _cell(figure: dict[str, Any] | None, digits: int, unit: str = "") -> str:
    """One value has no interval."""
    if not figure:
        return "-"
    mean, margin = (f"{figure[key] * (100 if unit == '%' else 1):.{digits}f}" for key in ("mean", "margin95"))
    return f"{mean}{unit} ± {margin}" if len(figure["values"]) > 1 else f"{mean}{unit}"


def _plot(study: Study, by_method: dict[str, list[dict[str, Any]]], path: Path) -> None:
    figure = Figure(figsize=(4.4 * len(study.curves), 3.6), layout="constrained")
    panels = figure.subplots(1, len(study.curves), squeeze=False)[0]
    for method, trials in by_method.items():
        runs = [read_curves(Path(trial["folder"])) for trial in trials]
        for panel, (column, title) in zip(panels, study.curves.items(), strict=True):
            along = study.along.get(column, "episodes" if study.budget.episodes else "env_steps")
            series = [np.array([(row[along], row[column]) for row in run if column in row]) for run in runs]
            panel.set(title=title, xlabel=along.replace("env_", ""))
            if all(len(points) for points in series):
                grid = np.linspace(max(s[0, 0] for s in series), min(s[-1, 0] for s in series), CURVE_POINTS)
                mean, margin = mean_and_margin([np.interp(grid, *points.T) for points in series])
                colour = f"C{list(by_method).index(method)}"
                panel.plot(grid, mean, color=colour, label=method)
                panel.fill_between(grid, mean - margin, mean + margin, color=colour, alpha=0.15, linewidth=0)
    for panel, column in zip(panels, study.curves, strict=True):
        panel.grid(alpha=0.3)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        if column in RATES:
            panel.set_ylim(-0.02, 1.02)
            panel.yaxis.set_major_formatter(PercentFormatter(1.0))
    if panels[0].lines:
        panels[0].legend()
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=100)
