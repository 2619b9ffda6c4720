"""Writes a policy as ONNX, once onnxruntime has given the same actions as the NumPy actor."""

import json

import numpy as np
import onnx
import onnxruntime

from pe_core.errors import PeError
from pe_core.policies.contract import METADATA_KEY, contract
from pe_core.policies.custom import MODEL
from pe_core.policies.policy import POLICY_FORMAT, Policy
from pe_trainer.models.actors import MODELS
from pe_trainer.models.tracing import trace

TOLERANCE = 1e-4
SAMPLES, STEPS = 4096, 4
TIES = 0.002
"""The share of actions in which rounding may tip a pick between two all but equal outputs."""


def to_onnx(policy: Policy) -> bytes:
    """A model from `observation` and any `state` to `action` and any `next_state`, with its contract."""
    stored = policy.weights.get(MODEL)
    model = onnx.load_from_string(
        trace(MODELS[policy.architecture].of(policy)) if stored is None else stored.tobytes()
    )
    del model.graph.output[-1]  # what noise is added to
    sizes = policy.game.action_space.size, policy.network.state_size
    for output, size in zip(model.graph.output, sizes, strict=False):
        output.type.tensor_type.shape.CopyFrom(model.graph.input[0].type.tensor_type.shape)
        output.type.tensor_type.shape.dim[2].dim_value = size
    model.producer_name = "pe"
    about = {"format": POLICY_FORMAT, **contract(policy.game, policy.team), "game": policy.game.to_dict()}
    if stored is not None:
        about["observation"] = policy.inputs
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(about)})
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())


def check(policy: Policy, model: bytes) -> float:
    """The largest difference from the NumPy actor over some steps. Some features are 0, as if absent."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    names = policy.game.layout(policy.team).names
    read = json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY])["observation"]
    dice, shape = np.random.default_rng(0), (STEPS, SAMPLES // STEPS, policy.network.copies, len(names))
    observations = np.where(dice.random(shape) > 0.2, dice.uniform(-1, 1, shape), 0).astype(np.float32)
    state, errors = [np.zeros((*shape[1:3], policy.network.state_size), np.float32)], []
    policy.reset()
    for obs in observations:
        given = [obs[..., [names.index(name) for name in read]], *state]
        action, *state = session.run(
            None, {n.name: x for n, x in zip(session.get_inputs(), given, strict=False)}
        )
        errors.append(np.abs(action - policy.act(obs)))
    policy.reset()
    picks = policy.game.action_space.choices or "levels" in policy.network.settings
    error = float(np.quantile(errors, 1.0 - TIES if picks else 1.0))
    if not error <= TOLERANCE:
        raise PeError(
            f"The ONNX model's actions differ from the policy's by {error:g}, so it is not written."
        )
    return error
