"""Trains in the batched simulator."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from pe_core.transitions import Transition
from pe_trainer.algorithms.device import naming_lack_of_memory
from pe_trainer.runs.collector import Practice
from pe_trainer.runs.feed import Feed
from pe_trainer.runs.folder import RIVAL_POLICY, check_folder
from pe_trainer.runs.plan import Budget, Plan
from pe_trainer.runs.run import Run

BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


@naming_lack_of_memory()
def train(
    plan: Plan,
    budget: Budget,
    out: Path,
    *,
    resume: bool = False,
    quiet: bool = False,
    records: Sequence[Iterable[Transition]] = (),
    keep: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """Train until the budget is used, and leave a run folder at `out`. Returns the run's totals.

    `records` are transitions from elsewhere, which the replay buffer starts with. `keep` names files for
    the policy as it is at some shares of the run.
    """
    check_folder(out, plan, resume=resume)
    began = time.monotonic()
    practice = Practice(plan)
    run = Run(plan, budget)
    run.parts["practice"] = practice
    if records:
        Feed(run).fill(records)
    run.open(out, resume=resume)
    setup_s = time.monotonic() - began
    title = f"{plan.algo} on {plan.game.name}"
    with (
        closing(run),
        threadpool_limits(1),
        tqdm(total=1.0, desc=title, bar_format=BAR, disable=quiet, mininterval=1) as bar,
    ):
        due = {out / name: share for name, share in (keep or {}).items() if not (out / name).exists()}
        while run.progress < 1.0:
            for file in [file for file, share in due.items() if share <= run.progress]:
                run.learner.policy().save(file)
                del due[file]
            run.learn(*practice.collect(run.learner, run.progress))
            if run.best:
                bar.set_postfix_str(
                    f"{run.learner.steps:,} steps, best {run.best['validation/worst']:.1%}", False
                )
            bar.update(min(run.progress, 1.0) - bar.n)
        if practice.pool and practice.pool.rival:
            practice.pool.rival.policy().save(out / RIVAL_POLICY)
        return run.finish() | {"setup_seconds": setup_s}
