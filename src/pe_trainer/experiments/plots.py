"""A study's learning curves, and the heat map of a cross-play table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from pe_core.files import atomic_path
from pe_core.state import Array
from pe_trainer.experiments.comparison import mean_and_margin
from pe_trainer.experiments.studies import Study

Curves = Sequence[Mapping[str, float]]
CURVE_POINTS = 100
RATES = ("train/success", "validation/worst")


def plot_curves(study: Study, by_method: Mapping[str, Sequence[Curves]], path: Path) -> None:
    """Each method's mean over its runs, with its 95% interval."""
    figure = Figure(figsize=(4.4 * len(study.curves), 3.9), layout="constrained")
    panels = figure.subplots(1, len(study.curves), squeeze=False)[0]
    for panel, (column, title) in zip(panels, study.curves.items(), strict=True):
        along = study.along.get(column, "episodes" if study.budget.episodes else "env_steps")
        for number, (method, runs) in enumerate(by_method.items()):
            series = [_points(run, along, column) for run in runs]
            if all(len(points) for points in series):
                grid = np.linspace(max(s[0, 0] for s in series), min(s[-1, 0] for s in series), CURVE_POINTS)
                mean, margin = mean_and_margin([np.interp(grid, *points.T) for points in series])
                panel.plot(
                    grid, mean, "--" if method in study.ablations else "-", color=f"C{number}", label=method
                )
                panel.fill_between(grid, mean - margin, mean + margin, color=f"C{number}", alpha=0.12, lw=0)
        _mark_papers_budget(panel, study, next(iter(by_method.values())), along)
        panel.set(title=title, xlabel=along.replace("env_", ""))
        panel.grid(alpha=0.3)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        if column in RATES:
            panel.set_ylim(-0.02, 1.02)
            panel.yaxis.set_major_formatter(PercentFormatter(1.0))
    if key := {line.get_label(): line for panel in panels for line in panel.lines}:
        columns = max(1, int(12 * figure.get_figwidth()) // (8 + max(len(str(label)) for label in key)))
        figure.legend(key.values(), key, loc="outside lower center", ncols=columns, frameon=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=100)


def _points(run: Curves, along: str, column: str) -> Array:
    return np.array([(row[along], row[column]) for row in run if column in row])


def _mark_papers_budget(panel: Axes, study: Study, runs: Sequence[Curves], along: str) -> None:
    """Where the first method's runs had had as much as the paper's, if they went on past that."""
    if study.papers_budget:
        column, amount = study.papers_budget
        series = [_points(run, column, along) for run in runs]
        if all(points[-1, 0] > amount for points in series):
            at = float(np.mean([np.interp(amount, *points.T) for points in series]))
            panel.axvline(at, color="black", linestyle=":", label="the paper's budget")


def plot_heat_map(
    rates: Array, met: Array, names: tuple[Sequence[str], Sequence[str]], title: str, path: Path
) -> None:
    """Success rates, (policies, opponents). A star marks where the policy `met` that opponent in training."""
    rows, columns = ([fill(name, 14) for name in own] for own in names)
    figure = Figure(figsize=(2.6 + 1.05 * max(len(columns), 3), 1.5 + 0.55 * len(rows)), layout="constrained")
    axes, least = figure.subplots(), min(float(rates.min()), 0.9)
    image = axes.imshow(rates, "viridis", vmin=least, vmax=1.0, aspect="auto")
    for (row, column), rate in np.ndenumerate(rates):
        colour = "black" if rate > (least + 1.0) / 2 else "white"
        axes.text(
            column, row, f"{rate:.1%}{'*' * bool(met[row, column])}", ha="center", va="center", color=colour
        )
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), rows)
    axes.set(title=title, xlabel="opponent" + " (* met in training)" * bool(met.any()))
    figure.colorbar(image, format=PercentFormatter(1.0, 0))
    figure.savefig(path, dpi=100)
