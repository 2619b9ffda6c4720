"""Writes a policy as ONNX, once onnxruntime has given the same actions as the NumPy actor."""

import json
import math
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from pe_core.errors import PeError
from pe_core.lens import AXIS
from pe_core.policy import DISC_EPSILON, METADATA_KEY, POLICY_FORMAT, Policy, contract

INPUT, OUTPUT = "observation", "action"
OPSET, IR_VERSION = 13, 7  # old enough for the runtimes of embedded boards
TOLERANCE = 1e-4
SAMPLES = 4096


class _Graph:
    """Each operator takes the names of tensors, or constants, and returns the name of its result."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def pick(self, tensor: str, columns: Any) -> str:
        return self("Gather", tensor, np.array(columns, np.int64), axis=-1)

    def turn(self, x: str, y: str, cos: str, sin: str) -> tuple[str, str]:
        """Plane vectors, turned anticlockwise."""
        return (
            self("Sub", self("Mul", x, cos), self("Mul", y, sin)),
            self("Add", self("Mul", x, sin), self("Mul", y, cos)),
        )

    def atan2(self, y: str, x: str) -> str:
        """ONNX has none. A reciprocal tells the sign of a zero, as NumPy's does."""
        left, below = (self("Less", self("Reciprocal", value), 0.0) for value in (x, y))
        angle = self("Where", self("Equal", y, 0.0), 0.0, self("Atan", self("Div", y, x)))
        return self("Add", angle, self("Where", left, self("Where", below, -math.pi, math.pi), 0.0))

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def to_onnx(policy: Policy) -> bytes:
    """A model from observations, (envs, agents, features), to actions, as `Policy.act` takes and gives."""
    op, game = _Graph(), policy.game
    hidden, sight = _look(op, policy) if policy.lens_name == "sight" else (INPUT, None)
    hidden = op("Transpose", hidden, perm=[1, 0, 2])
    for index, (weight, bias) in enumerate(policy.layers):
        hidden = op("Add", op("MatMul", op("Relu", hidden) if index else hidden, weight), bias)
    action = op("Transpose", hidden, perm=[1, 0, 2])
    if game.disc_actions:
        size = op("Sqrt", op("Add", op("ReduceSumSquare", action, axes=[-1]), DISC_EPSILON))
        action = op("Mul", action, op("Div", op("Tanh", size), size))
        if sight:
            action = op("Concat", *op.turn(op.pick(action, [0]), op.pick(action, [1]), *sight), axis=-1)
        op("Clip", action, -1.0, 1.0)
    else:
        op("Tanh", action)
    op.nodes[-1].output[0] = OUTPUT
    agents = policy.actors if policy.actors > 1 else "agents"
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["envs", agents, size])]
        for name, size in ((INPUT, game.features[policy.team]), (OUTPUT, game.action_size))
    ]
    model = helper.make_model(
        helper.make_graph(op.nodes, f"{game.name}.{policy.team}", ends[0], ends[1], op.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="pe",
    )
    about = {"format": POLICY_FORMAT, **contract(game, policy.team), "game": game.to_dict()}
    helper.set_model_props(model, {METADATA_KEY: json.dumps(about)})
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


def check(policy: Policy, model: bytes) -> float:
    """The largest difference from the NumPy actor. Some features are zero, as an absent body's are."""
    dice = np.random.default_rng(0)
    shape = SAMPLES, policy.actors, policy.game.features[policy.team]
    observations = (dice.uniform(-1, 1, shape) * (dice.random(shape) > 0.2)).astype(np.float32)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    (actions,) = session.run([OUTPUT], {INPUT: observations})
    error = float(np.abs(actions - policy.act(observations)).max())
    if not error <= TOLERANCE:
        raise PeError(
            f"The ONNX model's actions differ from the policy's by {error:g}, so it is not written."
        )
    return error


def _look(op: _Graph, policy: Policy) -> tuple[str, tuple[str, str]]:
    """As `SightLens.look`."""
    layout = policy.game.layout(policy.team)
    count, axis = len(layout.vectors), layout.vectors.index(AXIS)
    x, y = (op.pick(INPUT, range(first, 2 * count, 2)) for first in (0, 1))
    angle = op.atan2(op.pick(y, [axis]), op.pick(x, [axis]))
    cos, sin = op("Cos", angle), op("Sin", angle)
    apart = op("Concat", *op.turn(x, y, cos, op("Neg", sin)), axis=-1)
    turned = op.pick(apart, np.arange(2 * count).reshape(2, count).T.ravel())
    lengths = op("Sqrt", op("Add", op("Mul", x, x), op("Mul", y, y)))
    scalars = [op.pick(INPUT, range(2 * count, len(layout.names)))] if layout.scalars else []
    return op("Concat", turned, lengths, *scalars, cos, sin, angle, axis=-1), (cos, sin)
