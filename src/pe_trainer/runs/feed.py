"""Experience from a record of transitions: a topic, or a bag."""

from collections.abc import Iterable, Sequence

import numpy as np

from pe_core.errors import PeError
from pe_core.state import RUNNING
from pe_core.transitions import WRAP, Transition
from pe_trainer.algorithms.learner import Behaviour, Feedback
from pe_trainer.algorithms.off_policy import OffPolicy
from pe_trainer.runs.run import Run


class Feed:
    """Passes transitions to a run in order. It counts those that are missing, and never joins across them."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._last: Transition | None = None
        run.extra.setdefault("lost_transitions", 0)

    @property
    def lost(self) -> int:
        """How many transitions the sequence numbers have skipped, over the whole run."""
        return int(self._run.extra["lost_transitions"])

    def take(self, transition: Transition, behaviours: Sequence[Behaviour] = ()) -> None:
        """Learn from the next transition. `behaviours` are the robots', if all are known."""
        plan = self._run.plan
        won = np.array([plan.game.wins(plan.team, transition.outcome)])
        self._run.learn(self._follow(transition, behaviours), won)

    def fill(self, records: Iterable[Iterable[Transition]]) -> None:
        """Put each record into the replay buffer, before the run's first step. They count as no steps."""
        run, algorithm = self._run, self._run.learner.algorithm
        if not isinstance(algorithm, OffPolicy):
            raise PeError(f"{run.plan.algo} has no replay buffer that a bag can fill. Use --algo matd3.")
        for record in records:
            self._last = None
            for transition in record:
                algorithm.remember(run.learner.frame(self._follow(transition)))
        while algorithm.rollout:
            algorithm.store_oldest()
        run.cut()
        run.extra["bag_transitions"] = algorithm.replay.added

    def _follow(self, transition: Transition, behaviours: Sequence[Behaviour] = ()) -> Feedback:
        run, last, team = self._run, self._last, self._run.plan.team
        before = int(run.extra.get("sequence", transition.sequence - 1))  # it outlasts a restart
        skipped, run.extra["sequence"] = (transition.sequence - before - 1) % WRAP, transition.sequence
        if skipped < WRAP // 2:  # more is a count that went back: the referee has started anew
            run.extra["lost_transitions"] += skipped
        due = last and (last.episode, last.tick + run.plan.game.decision_ticks)
        if skipped or due != (transition.episode, transition.tick):
            run.cut()
        self._last = transition
        parts = (transition.obs, transition.action, transition.terms, transition.next_obs)
        obs, action, terms, next_obs = (part[team][None].astype(np.float32) for part in parts)
        run.learner.watch(obs, action, behaviours)
        terminated, ended = np.array([[transition.terminated], [transition.outcome != RUNNING]])
        return Feedback(terms, next_obs, terminated, ended)
