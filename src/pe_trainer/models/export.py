"""Writes a policy as ONNX, once onnxruntime has given the same actions as the NumPy actor."""

import json
import math
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from pe_core.errors import PeError
from pe_core.policies import heads
from pe_core.policies.policy import DISC_EPSILON, METADATA_KEY, POLICY_FORMAT, Policy, contract
from pe_core.spaces import Disc

INPUT, OUTPUT = "observation", "action"
OPSET, IR_VERSION = 13, 7  # old enough for the runtimes of embedded boards
TOLERANCE = 1e-4
SAMPLES = 4096
TIES = 0.002
"""The share of actions in which rounding may tip a pick between two all but equal outputs."""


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

    def best(self, tensor: str) -> str:
        return self("Cast", self("ArgMax", tensor, axis=-1), to=TensorProto.FLOAT)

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
    output = _layers(op, policy, hidden, slice(None if policy.head == "fuzzy" else policy.actors))
    if policy.head == "guided":
        size = op("Abs", _layers(op, policy, hidden, slice(policy.actors, None)))
        output = op("Mul", output, op("Exp", op("Min", size, heads.MAX_GUIDANCE)))
    if policy.head == "fuzzy":
        _blend(op, policy, op.best(output))
    elif game.action_space.choices:
        op.best(output)
    else:
        _squash(op, policy, output, sight)
    op.nodes[-1].output[0] = OUTPUT
    agents = policy.actors if policy.actors > 1 else "agents"
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["envs", agents, size])]
        for name, size in ((INPUT, game.features[policy.team]), (OUTPUT, game.action_space.size))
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
    picks = policy.game.action_space.choices or policy.head == "fuzzy"
    error = float(np.quantile(np.abs(actions - policy.act(observations)), 1.0 - TIES if picks else 1.0))
    if not error <= TOLERANCE:
        raise PeError(
            f"The ONNX model's actions differ from the policy's by {error:g}, so it is not written."
        )
    return error


def _look(op: _Graph, policy: Policy) -> tuple[str, tuple[str, str]]:
    """As `SightLens.look`."""
    layout = policy.game.layout(policy.team)
    count, axis = len(layout.vectors), layout.vectors.index(layout.axis)
    x, y = (op.pick(INPUT, range(first, 2 * count, 2)) for first in (0, 1))
    angle = op.atan2(op.pick(y, [axis]), op.pick(x, [axis]))
    cos, sin = op("Cos", angle), op("Sin", angle)
    apart = op("Concat", *op.turn(x, y, cos, op("Neg", sin)), axis=-1)
    turned = op.pick(apart, np.arange(2 * count).reshape(2, count).T.ravel())
    lengths = op("Sqrt", op("Add", op("Mul", x, x), op("Mul", y, y)))
    scalars = [op.pick(INPUT, range(2 * count, len(layout.names)))] if layout.scalars else []
    return op("Concat", turned, lengths, *scalars, cos, sin, angle, axis=-1), (cos, sin)


def _layers(op: _Graph, policy: Policy, inputs: str, networks: slice) -> str:
    """The outputs of some of the policy's networks."""
    hidden = op("Transpose", inputs, perm=[1, 0, 2])
    for index, (weight, bias) in enumerate(policy.layers):
        hidden = op("Sigmoid" if policy.head == "fuzzy" else "Relu", hidden) if index else hidden
        hidden = op("Add", op("MatMul", hidden, weight[networks]), bias[networks])
    return op("Transpose", hidden, perm=[1, 0, 2])


def _squash(op: _Graph, policy: Policy, output: str, sight: tuple[str, str] | None) -> str:
    """A continuous action."""
    if isinstance(policy.game.action_space, Disc):
        size = op("Sqrt", op("Add", op("ReduceSumSquare", output, axes=[-1]), DISC_EPSILON))
        action = op("Mul", output, op("Div", op("Tanh", size), size))
    else:
        action = op("Tanh", output)
    if sight and policy.game.action_space.planar:
        action = op("Concat", *op.turn(op.pick(action, [0]), op.pick(action, [1]), *sight), axis=-1)
    return op("Clip", action, -1.0, 1.0)


def _blend(op: _Graph, policy: Policy, picks: str) -> str:
    """As `heads.blend` of the `heads.firing_strengths`."""
    spans = np.array(policy.game.layout(policy.team).spans or 1, np.float32)
    held = op("Transpose", op("Clip", op("Div", INPUT, spans), -1.0, 1.0), perm=[0, 2, 1])
    degrees = op("Relu", op("Sub", 1.0, op("Abs", op("Sub", held, heads.peaks(policy.lens.size).T))))
    values = op("Sub", op("Mul", picks, 2.0 / (policy.layers[-1][1].shape[-1] - 1)), 1.0)
    return op("Clip", op("MatMul", op("ReduceProd", degrees, axes=[1]), values), -1.0, 1.0)
