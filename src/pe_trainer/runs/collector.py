"""Experience from the batched simulator, against the pool of opponents."""

from typing import Any

import numpy as np

from pe_core.sim.env import Env, Step
from pe_core.state import Array
from pe_trainer.algorithms.learner import Experience, Learner
from pe_trainer.opponents.pool import Pool
from pe_trainer.runs.plan import Plan

TRAINING_SEEDS = 2**31
"""Training and validation take their episodes from seeds above any that `pe eval` accepts."""


class Practice:
    """Plays the learner's team in the game's training variant."""

    def __init__(self, plan: Plan) -> None:
        self._env = Env(plan.game.for_training(), plan.settings.envs, TRAINING_SEEDS + plan.seed % 2**30)
        self._obs = self._env.reset()
        other = plan.game.other_team(plan.team)
        self.pool = Pool(plan, self._env, other) if other else None

    def collect(self, learner: Learner, progress: float) -> tuple[Experience, Array]:
        """One decision in every environment, and where the first team has just succeeded."""
        self._env.script(learner.team, learner.teacher)
        actions = {learner.team: learner.explore(self._obs[learner.team])}
        if self.pool:
            actions[self.pool.team] = self.pool.act(self._obs[self.pool.team])
        step = self._env.step(actions)
        if self.pool and self.pool.rival:
            self.pool.learn(self._experience(self.pool.rival, actions, step), progress)
        experience = self._experience(learner, actions, step)
        self._obs = step.obs
        return experience, step.success

    def _experience(self, learner: Learner, actions: dict[str, Array], step: Step) -> Experience:
        team = learner.team
        action = self._env.last_actions(team) if learner.teacher else actions[team]
        ended = step.terminated | step.truncated
        return Experience(
            self._obs[team], action, step.terms[team], step.final_obs[team], step.terminated, ended
        )

    def state_dict(self) -> dict[str, Any]:
        world = [part.view(np.uint8) for part in self._env.state]
        return {"world": world, "obs": self._obs, "pool": self.pool and self.pool.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for part, saved in zip(self._env.state, state["world"], strict=True):
            part.view(np.uint8)[:] = saved
        self._obs = state["obs"]
        if self.pool:
            self.pool.load_state_dict(state["pool"])
