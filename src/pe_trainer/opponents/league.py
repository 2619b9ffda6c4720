"""The league: the opponents that a team trains against, drawn for each episode by how hard they are."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pe_core.errors import PeError
from pe_core.policies.players import Script, load_player
from pe_core.policies.policy import Policy
from pe_core.sim.env import Env, Step
from pe_core.state import Array
from pe_trainer.algorithms.learner import Learner
from pe_trainer.algorithms.settings import CO_TRAINED, PAST, Settings
from pe_trainer.opponents.member import Member
from pe_trainer.opponents.shares import share_out

MAX_SNAPSHOTS = 8
LEAST_HARDNESS = 0.1
"""Added to each member's rate of winning, so that one that always loses is still met."""
RIVAL = -1
"""In place of a member's number: the environment is the rival's."""


class League:
    """Scripts, frozen players, and in self-play a `rival` that learns, with snapshots of what it was.

    The rival keeps its own environments. Call `act` before each step, and `learn` after it.
    """

    def __init__(
        self, env: Env, team: str, shares: Mapping[str, float], rival: Learner | None, settings: Settings
    ) -> None:
        self.team, self._env, self._shares, self._settings = team, env, shares, settings
        self._random, self._steps = np.random.default_rng(env.seed), 0
        first = share_out(shares, env.num_envs)
        self.rival = rival if CO_TRAINED in first else None
        self._rival_envs = first[CO_TRAINED] if self.rival else slice(0)
        if PAST in shares and not self.rival:
            raise PeError(f"A pool with '{PAST}' needs '{CO_TRAINED}' too, and enough environments for it.")
        self.members: list[Member] = []
        """The pool's frozen players, and then the snapshots, oldest first."""
        for name in shares:
            if name not in {CO_TRAINED, PAST}:
                self._admit(name, load_player(env.game, team, name, opponent=True))
        self._fixed = len(self.members)
        if self.rival and PAST in shares:
            self._admit(f"{PAST}-0", self.rival.policy())
        self.seats = np.full(env.num_envs, RIVAL)
        """The number of the member that plays each environment."""
        for number, member in enumerate(self.members):
            self._seat(np.arange(env.num_envs)[first.get(self._group(number, member), slice(0))], number)

    @property
    def met(self) -> list[str]:
        """The names in the pool that have played."""
        seated = set(self.seats.tolist())
        played = [self._group(k, own) for k, own in enumerate(self.members) if own.episodes or k in seated]
        return list(dict.fromkeys(played + [CO_TRAINED] * bool(self.rival)))

    @property
    def snapshots(self) -> dict[str, Policy]:
        """Those that may still be drawn, by name."""
        past = self.members[self._fixed :]
        return {own.name: own.player for own in past if isinstance(own.player, Policy) and not own.retired}

    def chances(self) -> Array:
        """Each member's, of playing the next episode: its share, weighted by how often it has won lately."""
        each_past = self._shares.get(PAST, 0.0) / max(len(self.snapshots), 1)
        weights = np.array(
            [
                (self._shares[own.name] if number < self._fixed else each_past * (not own.retired))
                * (1.0 - own.recent_success + LEAST_HARDNESS) ** self._settings.hardness
                for number, own in enumerate(self.members)
            ]
        )
        return weights / weights.sum()

    def payoffs(self) -> list[dict[str, Any]]:
        """The learner's record against each member, in training, and so with its noise."""
        return [
            {"opponent": own.name, "episodes": own.episodes, "wins": own.wins}
            | {"recent_success": round(own.recent_success, 4), "chance": round(float(chance), 4)}
            for own, chance in zip(self.members, self.chances(), strict=True)
        ]

    def act(self, obs: Array, true_obs: Array | None) -> Array:
        """Actions for all environments; scripts ignore theirs."""
        action = np.zeros((*obs.shape[:2], self._env.game.action_space.size), np.float32)
        for number, member in enumerate(self.members):
            member.act(obs, self.seats == number, action)
        if self.rival:
            action[self._rival_envs] = self.rival.act(self._env, obs, true_obs, self._rival_envs)
        return action

    def learn(self, step: Step, won: Array, progress: float) -> None:
        """Train the rival, note where the learner has `won`, and draw opponents for the next episodes."""
        if rival := self.rival:
            rival.learn(rival.feedback(self._env, step, self._rival_envs), progress)
            before, self._steps, every = self._steps, self._steps + len(won), self._settings.past_every
            if PAST in self._shares and self._steps // every > before // every and rival.imitation.finished:
                self._keep_snapshot(rival.policy())
        ended = (step.terminated | step.truncated) & (self.seats != RIVAL)
        if len(envs := np.flatnonzero(ended)):
            for number, member in enumerate(self.members):
                member.end(ended, won[envs[self.seats[envs] == number]])
            drawn = self._random.choice(len(self.members), len(envs), p=self.chances())
            for number in set(drawn.tolist()):
                self._seat(envs[drawn == number], number)

    def _keep_snapshot(self, policy: Policy) -> None:
        """The easiest one makes room. Those retired before, which have ended their episodes, are dropped."""
        for number in reversed(range(self._fixed, len(self.members))):
            if self.members[number].retired and number not in self.seats:
                del self.members[number]
                self.seats[self.seats > number] -= 1
        if len(playing := [own for own in self.members[self._fixed :] if not own.retired]) >= MAX_SNAPSHOTS:
            max(playing, key=lambda own: own.recent_success).retired = True
        self._admit(f"{PAST}-{self._steps}", policy)

    def _admit(self, name: str, player: Any) -> None:
        robots = range(len(self._env.game.teams[self.team]))
        self.members.append(Member(name, player, self._env.num_envs, robots))

    def _group(self, number: int, member: Member) -> str:
        return member.name if number < self._fixed else PAST

    def _seat(self, envs: Array, number: int) -> None:
        player, self.seats[envs] = self.members[number].player, number
        self._env.script(self.team, player.name if isinstance(player, Script) else None, envs)

    def state_dict(self) -> dict[str, Any]:
        past = self.members[self._fixed :]
        return {
            "members": {own.name: own.state_dict() for own in self.members},
            "snapshots": [(own.name, own.player.weights) for own in past if isinstance(own.player, Policy)],
            "seats": [self.members[number].name if number != RIVAL else None for number in self.seats],
            "rival": self.rival and self.rival.state_dict(),
            "steps": self._steps,
            "random": self._random.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """What the state lacks stays as it was made."""
        if self.rival:
            self.rival.load_state_dict(state["rival"])
            self._steps, now = state["steps"], self.rival.policy()
            del self.members[self._fixed if state["snapshots"] else len(self.members) :]
            for name, weights in state["snapshots"]:
                self._admit(name, replace(now, weights=weights))
        self._random.bit_generator.state = state.get("random", self._random.bit_generator.state)
        seats = np.array(state.get("seats", []), object)
        for number, member in enumerate(self.members):
            if member.name in state.get("members", ()):
                member.load_state_dict(state["members"][member.name])
            self._seat(np.flatnonzero(seats == member.name), number)
