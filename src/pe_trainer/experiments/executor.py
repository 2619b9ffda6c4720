"""Runs the trials of a sweep or a study, and reports on those that finish."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from pe_core.errors import EXPECTED, PeError
from pe_core.sim.thread_pool import core_count
from pe_trainer import SAVING_S
from pe_trainer.experiments import cluster
from pe_trainer.experiments.report import write_report
from pe_trainer.experiments.studies import Study
from pe_trainer.experiments.trials import Trial, claim_study

RETRIES = 3
"""How often a trial is started again after its worker or node is lost."""


class Outcome(NamedTuple):
    """The figures and the table leave out a method if any of its trials failed."""

    summary: dict[str, Any]
    table: str
    trained: int
    failures: list[str]

    def raise_failures(self) -> None:
        if self.failures:
            head = f"{len(self.failures)} runs failed; the table leaves out their settings."
            raise PeError("\n  ".join([head, *self.failures]))


def execute(
    study: Study,
    trials: Mapping[str, Sequence[Trial]],
    out: Path,
    jobs: int | None,
    address: str | None = None,
) -> Outcome:
    """Run the unfinished trials, seed by seed: `jobs` at a time here, or on the cluster at `address`."""
    due = [trial for own in zip(*trials.values(), strict=True) for trial in own if not trial.finished]
    if address:
        cluster.check_reachable(address)
    with ExitStack() as held:
        held.callback(claim_study(out, study).release)
        ends = (
            cluster.run_on_cluster(due, address, RETRIES) if address else _run_here(due, jobs or core_count())
        )
        bar = tqdm(held.enter_context(closing(ends)), desc=study.game, total=len(due), unit="run")  # type: ignore[type-var]
        failures = [f"{trial.folder}: {failure}" for trial, failure in bar if failure]
        whole = {label: own for label, own in trials.items() if all(trial.finished for trial in own)}
        results = [trial.result() | {"method": label} for label, own in whole.items() for trial in own]
        reported = replace(study, published={label: study.published.get(label, "") for label in whole})
        summary, table = write_report(reported, results, out) if results else ({}, "")
    return Outcome(summary, table, len(due) - len(failures), failures)


def _run_here(trials: Sequence[Trial], jobs: int) -> Iterator[tuple[Trial, str | None]]:
    """Each trial as it ends, with what went wrong. Each has its own process, so a crash loses no other."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    threads = max(core_count() // min(jobs, len(trials) or 1), 1)
    waiting, running = deque((trial, RETRIES) for trial in trials), dict[Any, Any]()
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                (trial, retries), (answer, end) = waiting.popleft(), context.Pipe(duplex=False)
                with end:
                    worker = context.Process(target=_work, args=(trial, threads, end))
                    worker.start()
                running[answer] = worker, trial, retries
            for answer in wait(list(running)):  # type: ignore[assignment]
                worker, trial, retries = running[answer]
                with answer:
                    try:
                        yield trial, answer.recv()
                    except EOFError:
                        if retries:
                            tqdm.write(f"The worker of {trial.folder} died, and another goes on.", sys.stderr)
                            waiting.appendleft((trial, retries - 1))
                        else:
                            yield trial, f"its worker died {RETRIES + 1} times."
                worker.join()
                del running[answer]
    finally:
        for worker, *_ in running.values():
            worker.terminate()
        for worker, *_ in running.values():
            worker.join(SAVING_S)
            worker.kill()


def _work(trial: Trial, threads: int, answer: Connection) -> None:
    """Its parent passes Ctrl-C on as SIGTERM, on which a run saves its checkpoint."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    tqdm.set_lock(
        threading.RLock()
    )  # its own is a semaphore, which a process that is killed would leave behind
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        trial.run()
    except EXPECTED as error:
        answer.send(str(error) or repr(error))
    else:
        answer.send(None)


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(SAVING_S)
    os._exit(1)
