"""Trains in the batched simulator."""

import signal
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from pe_core.policies.provenance import imitation_note
from pe_core.transitions import Transition
from pe_trainer.algorithms.device import naming_lack_of_memory
from pe_trainer.runs.collector import Collector
from pe_trainer.runs.evaluation import WORST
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
    collector = Collector(plan)
    run = Run(plan, budget, out, collector.league)
    run.parts["collector"] = collector
    if collector.rival:
        collector.rival.algorithm.out_of_time = run.out_of_time
    if records:
        Feed(run).fill(records)
    run.open(resume=resume)
    setup_s = time.monotonic() - began
    title = f"{plan.algo} on {plan.game.name}{imitation_note(run.lineage['imitated'])}"
    with (
        closing(run),
        _putting_off_signals(run),
        threadpool_limits(1),
        tqdm(total=1.0, desc=title, bar_format=BAR, disable=quiet, mininterval=1) as bar,
    ):
        due = {out / name: share for name, share in (keep or {}).items() if not (out / name).exists()}
        while (progress := run.progress) < 1.0 and not run.interrupted:
            for file in [file for file, share in due.items() if share <= progress]:
                run.learner.policy().save(file)
                del due[file]
            run.learn(*collector.collect(run.learner, progress))
            if run.best and not quiet:
                bar.set_postfix_str(f"{run.learner.steps:,} steps, best {run.best[WORST]:.1%}", False)
            bar.update(min(run.progress, 1.0) - bar.n)
        if collector.rival:
            collector.rival.policy().save(out / RIVAL_POLICY)
        if run.interrupted:
            run.save()
        return run.finish() | {"setup_seconds": setup_s}


@contextmanager
def _putting_off_signals(run: Run) -> Iterator[None]:
    """Ctrl-C, SIGTERM or a hang-up lets the run end its step and save, and only then takes its course."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) * (
        threading.current_thread() is threading.main_thread()
    )
    before = {number: own for number in numbers if (own := signal.getsignal(number)) != signal.SIG_IGN}
    caught: list[int] = []

    def put_off(number: int, _frame: Any) -> None:
        if caught[-1:] == [number] == [signal.SIGINT]:  # a second Ctrl-C does not wait
            raise KeyboardInterrupt
        caught.append(number)
        run.interrupt()

    for number in before:
        signal.signal(number, put_off)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
