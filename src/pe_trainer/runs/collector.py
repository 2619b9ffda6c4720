"""Collects experience in the batched simulator, against the league."""

from typing import Any

from pe_core.sim.env import Env
from pe_core.state import Array
from pe_trainer.algorithms.learner import Feedback, Learner
from pe_trainer.opponents.league import League
from pe_trainer.opponents.shares import by_name
from pe_trainer.runs.plan import Plan

TRAINING_SEEDS, RIVAL_SEEDS = 2**31, 2**31
"""Training and evaluation take their episodes from seeds above any that `pe eval` accepts."""


class Collector:
    """Plays the learner's team in the game's training variant."""

    def __init__(self, plan: Plan) -> None:
        game, settings, other = plan.game, plan.settings, plan.game.other_team(plan.team)
        privileged = any(own and own.privileged for own in (settings, plan.rival))
        seed = TRAINING_SEEDS + plan.seed % 2**30
        self._env = Env(
            game.for_training(), settings.envs, seed, privileged=privileged, backend=settings.simulator
        )
        self._obs, self._true_obs = self._env.reset(), self._env.true_obs
        self.league: League | None = None
        if other:
            algo = settings.rival or plan.algo
            rival = Learner(game, other, algo, plan.rival, plan.seed + RIVAL_SEEDS) if plan.rival else None
            shares = (
                {plan.opponent: 1.0}
                if plan.opponent
                else by_name(settings.pool, game, other, settings.held_out)
            )
            self.league = League(self._env, other, shares, rival, settings)

    @property
    def rival(self) -> Learner | None:
        """The opponent that learns in self-play, if one does."""
        return self.league.rival if self.league else None

    def collect(self, learner: Learner, progress: float) -> tuple[Feedback, Array]:
        """One decision in every environment, and where the learner's team has just won."""
        env, league, team = self._env, self.league, learner.team
        actions = {team: learner.act(env, self._obs[team], self._true_obs.get(team))}
        if league:
            actions[league.team] = league.act(self._obs[league.team], self._true_obs.get(league.team))
        step = env.step(actions)
        won = step.success if team == env.game.check_team(None) else step.rival_success
        if league:
            league.learn(step, won, progress)
        self._obs, self._true_obs = step.obs, step.true_obs
        return learner.feedback(env, step), won

    def state_dict(self) -> dict[str, Any]:
        seen = {"obs": self._obs, "true_obs": self._true_obs}
        world = self._env.state_dict()
        del world["players"]  # the league seats them
        return seen | {"world": world, "league": self.league and self.league.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._env.load_state_dict(state["world"])
        self._obs, self._true_obs = state["obs"], state["true_obs"]
        if self.league:
            self.league.load_state_dict(state["league"])
