"""Turns an actor into ONNX, with torch's exporter."""

import io
import warnings

import torch
from torch import Tensor, nn

from pe_core.policies.custom import OUTPUTS
from pe_trainer.models.base import Model

OPSET = 13  # old enough for the runtimes of embedded boards


class _WholeActor(nn.Module):
    """From the observation and any state to the action, any next state, and what noise may be added to."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, obs: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        model = self.model
        inputs = torch.cat([model.transform.to_inputs(obs), *state], dim=-1)
        raw, *renewed = model.step(inputs) if state else (model(inputs),)
        if model.space.choices:
            return model.to_action(raw, inputs), *renewed, raw
        action = model.to_action(model.squash(raw), inputs)
        return action.clamp(-1.0, 1.0), *renewed, action


def trace(model: Model) -> bytes:
    """The model must be on the CPU, in float32. Every array of the result is (envs, agents, size)."""
    own, recurrent = model.blueprint, bool(model.state_size)
    inputs, outputs = (
        ["observation", *["state"] * recurrent],
        ["action", *["next_state"] * recurrent, OUTPUTS],
    )
    sizes = (own.game.features[own.team], model.state_size)[: len(inputs)]
    example = tuple(torch.ones(2, 3 if model.copies == 1 else model.copies, size) for size in sizes)
    free = {0: "envs", 1: "agents"} if model.copies == 1 else {0: "envs"}
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter(
            "ignore"
        )  # of sizes that are constants, and of a newer exporter that lacks OPSET
        torch.onnx.export(
            _WholeActor(model).eval(),
            example,
            file,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=outputs,
            dynamic_axes=dict.fromkeys(inputs + outputs, free),
            opset_version=OPSET,
            dynamo=False,
        )
    return file.getvalue()
