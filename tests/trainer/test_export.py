import json
from itertools import pairwise

import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner

import pe_core
from pe_bringup.cli import cli
from pe_core import PeError, load_game
from pe_core.games.registry import PRESETS
from pe_core.policies.heads import networks_per_actor, suits
from pe_core.policies.policy import Policy
from pe_core.policies.transforms import make_lens
from pe_trainer.models import export


def random_policy(game, team, lens, actors=1, head="plain", seed=0):
    dice = np.random.default_rng(seed)
    sizes = make_lens(lens, game, team).size, 16, 7 if head == "fuzzy" else game.action_space.outputs
    count = actors * networks_per_actor(head, sizes[0])
    layers = [
        tuple(dice.normal(0, 0.3, shape).astype("f4") for shape in ((count, ins, outs), (count, 1, outs)))
        for ins, outs in pairwise(sizes)
    ]
    return Policy(game, team, layers, lens, head=head)


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("name", PRESETS)
def test_every_games_actor_is_exported(name, shared):
    game = PRESETS[name]
    for team, members in game.teams.items():
        layout = game.layout(team)
        kinds = [("none", head) for head in ("plain", "guided", "fuzzy") if suits(head, game, team)]
        for lens, head in kinds + [("sight", "plain")] * (layout.axis in layout.vectors):
            policy = random_policy(game, team, lens, 1 if shared else len(members), head)
            assert export.check(policy, export.to_onnx(policy)) < export.TOLERANCE


def test_the_file_acts_as_the_policy_does_in_its_game_and_says_what_it_fits(tmp_path):
    policy, out = random_policy(load_game("pursuit"), "pursuer", "sight"), tmp_path / "team.onnx"
    policy.save(tmp_path / "team.safetensors")
    result = CliRunner().invoke(cli, ["export", str(tmp_path / "team.safetensors"), f"--out={out}", "--json"])
    assert json.loads(result.stdout)["bytes"] == out.stat().st_size
    session, obs = onnxruntime.InferenceSession(out), pe_core.make("pursuit", num_envs=8).reset()["pursuer"]
    assert session.run(["action"], {"observation": obs})[0] == pytest.approx(policy.act(obs), abs=1e-5)
    assert json.loads(session.get_modelmeta().custom_metadata_map["pe"])["control_period_s"] == 0.5


def test_a_model_that_acts_otherwise_is_refused():
    one, other = (random_policy(load_game("tag"), "pursuer", "none", seed=seed) for seed in (0, 1))
    with pytest.raises(PeError, match="differ from the policy's"):
        export.check(one, export.to_onnx(other))
