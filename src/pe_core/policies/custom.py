"""An actor that a user wrote in torch. Its policy file holds it as ONNX, so that it plays without torch."""

from typing import Any

import numpy as np

from pe_core.policies.mlp import Mlp
from pe_core.spaces import Space
from pe_core.state import Array

MODEL, OUTPUTS = "onnx", "outputs"
"""The weight that holds the model's bytes, and the model's output: each choice's score, or the action."""


class Custom(Mlp):
    """The model has its own observation transform. The other weights are for further training alone."""

    def __init__(self, weights: dict[str, Array], inputs: list[str], available: list[str]) -> None:
        import onnxruntime

        super().__init__(weights, inputs, available)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            weights[MODEL].tobytes(), options, providers=["CPUExecutionProvider"]
        )
        self._shapes = {node.name: node.shape for node in self._session.get_inputs()}
        self.state_size = self._shapes.get("state", [0])[-1]

    @property
    def copies(self) -> int:
        agents = self._shapes["observation"][1]
        return agents if isinstance(agents, int) else 1

    @property
    def settings(self) -> dict[str, Any]:
        """None: a file never decides which module is imported."""
        return {}

    def forward(self, inputs: Array, state: Array) -> tuple[Array, Array]:
        given = {"observation": inputs, "state": state}
        outputs, *renewed = self._session.run(
            [OUTPUTS, *["next_state"] * bool(self.state_size)],
            {name: np.ascontiguousarray(given[name].swapaxes(0, 1)) for name in self._shapes},
        )
        return outputs.swapaxes(0, 1), renewed[0].swapaxes(0, 1) if renewed else state

    def squash(self, outputs: Array, space: Space) -> Array:  # noqa: ARG002
        return outputs
