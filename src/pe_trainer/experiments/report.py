"""A study's tables, with 95% intervals over seeds."""

from pathlib import Path
from typing import Any

import numpy as np

from pe_core.files import write_atomic
from pe_core.games.registry import load_game
from pe_core.policies.provenance import imitation_note
from pe_trainer.experiments.comparison import area_under, figure_of, paired_lead, steps_to, verdict
from pe_trainer.experiments.metrics import METRICS
from pe_trainer.experiments.plots import plot_curves
from pe_trainer.experiments.studies import Study
from pe_trainer.experiments.tables import markdown_table
from pe_trainer.runs.evaluation import WORST
from pe_trainer.runs.folder import read_curves

OPPONENTS = {"co_trained": "Against its co-trained opponent", "ladder": "Against the worst rung"}


def write_report(study: Study, results: list[dict[str, Any]], out: Path) -> tuple[dict[str, Any], str]:
    """Write `table.md` and `curves.png`. Returns the figures by method, and the tables."""
    by_method = {method: [r for r in results if r["method"] == method] for method in study.published}
    curves = {method: [read_curves(Path(r["folder"])) for r in own] for method, own in by_method.items()}
    summary = {method: _summarise(study, trials, curves[method]) for method, trials in by_method.items()}
    first, *others = summary.values()
    for figures in others:
        shared = [key for key in ("ladder", "area", "steps_to_threshold") if key in first and key in figures]
        figures["lead_of_first"] = {key: paired_lead(first[key], figures[key]) for key in shared}
    table = "\n\n".join([_table(study, summary), *_paired_table(study, summary), _note(study, first)])
    write_atomic(out / "table.md", table + "\n")
    plot_curves(study, curves, out / "curves.png")
    return summary, table


def _summarise(study: Study, trials: list[dict[str, Any]], runs: list[Any]) -> dict[str, Any]:
    columns = {key: [t[key]["success_rate"] for t in trials] for key in OPPONENTS if key in trials[0]}
    columns |= {key: [t[key] for t in trials] for key in ("seconds", "env_steps")}
    columns |= {key: [t[key] for t in trials if t.get(key) is not None] for key in study.metrics}
    columns["success_s"] = [t["ladder"]["mean_success_s"] for t in trials if t["ladder"]["mean_success_s"]]
    curves = [np.array([(row["env_steps"], row[WORST]) for row in run if WORST in row]).T for run in runs]
    about = {key: trials[0][key] for key in ("imitated", "best_script")}
    if all(len(curve) and curve[0, -1] for curve in curves):
        columns["area"] = [area_under(*curve) for curve in curves]
        columns["steps_to_threshold"] = [steps_to(study.threshold, *curve) for curve in curves]
        about["reached_threshold"] = sum(bool(curve[1].max() >= study.threshold) for curve in curves)
    return {key: figure_of(values) for key, values in columns.items() if values} | about


def _table(study: Study, summary: dict[str, Any]) -> str:
    opponents = [key for key in OPPONENTS if all(key in figures for figures in summary.values())]
    alone, scripts = len(load_game(study.game).teams) == 1, [_script(own) for own in summary.values()]
    rows = []
    for (method, figures), script in zip(summary.items(), scripts, strict=True):
        row = {"Method": f"`{method}`{imitation_note(figures['imitated'])}"}
        row |= {"Published": study.published[method] or "-"} if any(study.published.values()) else {}
        row |= {"Success" if alone else OPPONENTS[key]: _rate(figures[key]) for key in opponents}
        row["Time to succeed (s)"] = _cell(figures.get("success_s"), 1)
        row["Area under the curve"] = _rate(figures.get("area"))
        row[_steps_title(study)] = _steps(figures.get("steps_to_threshold"))
        if (reached := figures.get("reached_threshold")) not in {
            None,
            seeds := len(figures["seconds"]["values"]),
        }:
            row[_steps_title(study)] = f"over {row[_steps_title(study)]}; {reached} of {seeds} got there"
        row |= {METRICS[key].title: _cell(figures.get(key), METRICS[key].digits) for key in study.metrics}
        row["Training time"] = f"{figures['seconds']['mean']:.0f} s"
        rows.append(row | ({"Best script": script} if len(set(scripts)) > 1 else {}))
    same = f"\n\nThe best script: {scripts[0]}." if len(set(scripts)) == 1 and scripts[0] != "-" else ""
    return markdown_table([list(rows[0]), *(list(row.values()) for row in rows)]) + same


def _paired_table(study: Study, summary: dict[str, Any]) -> list[str]:
    first, *others = summary
    rows = [[f"`{first}` less", "Success", "Area under the curve", _steps_title(study), "By area, it is"]]
    for method in others:
        lead = summary[method]["lead_of_first"]
        cells = [_cell(lead.get(key), 1, 100, sign="+") for key in ("ladder", "area")]
        steps = _cell(lead.get("steps_to_threshold"), 0, 1e-3, sign="+")
        rows.append([f"`{method}`", *cells, steps, verdict(lead["area"]) if "area" in lead else "-"])
    return [markdown_table(rows)] * bool(others)


def _note(study: Study, first: dict[str, Any]) -> str:
    seeds = len(first["seconds"]["values"])
    note = (
        f"Means and 95% intervals over {seeds} seeds; differences are paired by seed"
        if seeds > 1
        else "One seed"
    )
    note += f". Each run's last policy, not its best, played {study.test_episodes} fresh episodes"
    note += f" of `{study.game}`."
    return note + f" Published: {study.source}." * bool(study.source)


def _script(figures: dict[str, Any]) -> str:
    if not (script := figures["best_script"]):
        return "-"
    took = f" in {script['mean_success_s']:.1f} s" if script["mean_success_s"] else ""
    return f"`{script['policy']}`, {script['success_rate']:.1%}{took}"


def _steps_title(study: Study) -> str:
    return f"Thousand steps to {study.threshold:.0%}"


def _steps(figure: dict[str, Any] | None) -> str:
    return _cell(figure, 0, 1e-3)


def _rate(figure: dict[str, Any] | None) -> str:
    return _cell(figure, 1, 100, "%")


def _cell(
    figure: dict[str, Any] | None, digits: int, scale: float = 1, unit: str = "", sign: str = ""
) -> str:
    """One value has no interval."""
    if not figure:
        return "-"
    mean = f"{scale * figure['mean']:{sign}.{digits}f}{unit}"
    return f"{mean} ± {scale * figure['margin95']:.{digits}f}" if len(figure["values"]) > 1 else mean
