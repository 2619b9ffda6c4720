import pytest
import torch

from pe_trainer.algorithms.learner import Learner
from pe_trainer.runs.plan import first_policy, make_plan


@pytest.fixture
def plan_of():
    """Makes a plan from `GAME field=value ...`, and settings. Those in capitals are the plan's own fields."""

    def make(game, algo=None, preset=None, **settings):
        game, *overrides = game.split() if isinstance(game, str) else [game]
        given = {key.lower(): settings.pop(key) for key in list(settings) if key.isupper()}
        overrides += [f"algo.{key}={value}" for key, value in {"bfloat16": False, **settings}.items()]
        return make_plan(game, overrides, algo=algo, preset=preset, **given)

    return make


@pytest.fixture
def learner_of(plan_of):
    """As `plan_of`, but makes the learner. With `scrambled`, no weight of its actor is small or zero."""

    def make(*arguments, scrambled=False, **settings):
        plan = plan_of(*arguments, **settings)
        init = first_policy(plan.game, plan.team, plan.init)
        learner = Learner(plan.game, plan.team, plan.algo, plan.settings, 0, init)
        for name, tensor in learner.actor.named_parameters() if scrambled else ():
            tensor.data.copy_(torch.randn_like(tensor) / (tensor.shape[-2] ** 0.5 if "weight" in name else 3))
        return learner

    return make
