"""An ONNX file as an actor, whether `pe export` wrote it or someone else's exporter did."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.registry import check_format, game_from_dict
from pe_core.policies.contract import METADATA_KEY, differences
from pe_core.policies.policy import MALFORMED, POLICY_FORMAT
from pe_core.state import Array

MAX_ONNX_BYTES = 256 * 2**20
MAX_CALL_VALUES = 2**24
"""The most numbers that a model may fix for one of its inputs."""

_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_FATAL_ONLY = 4


def is_onnx(path: str | Path) -> bool:
    """Whether the name is an ONNX file's."""
    return Path(path).suffix.lower() == ".onnx"


class _Input:
    """One input of a model, which takes rows, (rows, *shape), along its batch axis."""

    def __init__(self, node: Any, axis: int) -> None:
        """Other free axes have the size 1, so a row holds one robot unless the model fixes more."""
        self.name, self.dtype, self.axis = node.name, _DTYPES[node.type], axis
        self.declared = [size if isinstance(size, int) else None for size in node.shape]
        self.shape = tuple(size or 1 for at, size in enumerate(self.declared) if at != axis)

    def feed(self, rows: Array) -> Array:
        batched = np.moveaxis(rows, 0, self.axis) if self.axis >= 0 else rows[0]
        return np.ascontiguousarray(batched, self.dtype)


class OnnxPolicy:
    """Takes (features,), (batch, features) or (batch, agents, features), with each axis free or fixed.

    Any further inputs are its state, which starts at zero and is renewed by the matching further outputs.
    """

    version = 0
    exploration = 0.0

    def __init__(self, path: Path) -> None:
        """`game` and `team` are what its metadata names, or else None until `fitted`."""
        import onnxruntime

        self._path = path
        if not path.is_file() or path.stat().st_size > MAX_ONNX_BYTES:
            raise PeError(f"{path} must be an ONNX file of {MAX_ONNX_BYTES >> 20} MB at most.")
        self.file_sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        with self._blamed("is not an ONNX model that can be run"):
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._find_inputs_and_outputs()
        self.game: Game | None = None
        self.team: str | None = None
        self._about: dict[str, Any] = {}
        self._columns: list[int] = []
        if text := self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY):
            with self._blamed("has damaged metadata", MALFORMED):
                self._about = about = json.loads(text)
                check_format(about["format"], POLICY_FORMAT, str(path))
                game = game_from_dict(about["game"], str(path), trusted=False)
                self.fitted(game, game.check_team(about["team"]), str(path))

    def fitted(self, game: Game, team: str, name: str = "given", *, any_scale: bool = False) -> "OnnxPolicy":
        """Take up this game, or raise an error that says why it cannot play there."""
        found = differences(self._about, game, team, any_scale=any_scale) if self._about else []
        if self._about and not found:
            self._columns = [game.layout(team).names.index(own) for own in self._about["observation"]]
        if problem := next(iter(found or self._misfits(game, team)), None):
            raise PeError(f"The policy {name} does not fit the {team} of '{game.name}': {problem}.")
        self.game, self.team = game, team
        return self

    def act(self, obs: Array, member: int | None = None) -> Array:
        """Actions for observations, (..., agents, features), or for one `member`, from the initial state."""
        obs = np.asarray(obs, np.float32)
        batch = obs.reshape(-1, obs.shape[-2] if obs.ndim > 1 and member is None else 1, obs.shape[-1])
        state = self.initial_state(len(batch), range(batch.shape[1]) if member is None else [member])
        action = self.step(batch, state, np.ones(len(batch), bool))[0].reshape(*obs.shape[:-1], -1)
        return action.clip(-1, 1) if self.game and not self.game.action_space.choices else action

    def initial_state(self, envs: int, members: Sequence[int]) -> tuple[list[int], list[Array]]:
        """The members, and for each state input the rows of each environment."""
        rows = 1 if self._agents > 1 else max(self._seats, len(members))
        return list(members), [np.zeros((envs, rows, *each.shape), each.dtype) for each in self._states]

    def step(self, obs: Array, state: Any, starting: Array, noise: Array | float = 0.0) -> tuple[Array, Any]:
        """See `Actor`."""
        members, memory = state
        memory = [np.where(starting.reshape(-1, *[1] * (part.ndim - 1)), 0, part) for part in memory]
        output, memory = self._outputs(obs[..., self._columns or slice(None)], members, memory)
        if self.game and output.shape[-1] == self.game.action_space.choices > 1:
            return (output + noise).argmax(-1, keepdims=True).astype(np.float32), (members, memory)
        return output + (0.0 if self.game and self.game.action_space.choices else noise), (members, memory)

    def _find_inputs_and_outputs(self) -> None:
        """By name where that tells, and otherwise the first of each is the observation and the action."""
        inputs = sorted(self._session.get_inputs(), key=lambda node: "obs" not in node.name.lower())
        outputs = sorted(self._session.get_outputs(), key=lambda node: "action" not in node.name.lower())
        if not (inputs and 1 <= len(inputs[0].shape) <= 3 and all(node.type in _DTYPES for node in inputs)):
            raise PeError(
                f"{self._path} must take floats: (batch, features) or (batch, agents, features), and any"
                f" state. It takes {', '.join(f'{n.name} {n.type} {n.shape}' for n in inputs) or 'nothing'}."
            )
        self._obs = obs = _Input(inputs[0], 0 if len(inputs[0].shape) > 1 else -1)
        self._batch = obs.declared[0] if obs.axis == 0 else 1
        self._agents = self._seats = obs.shape[0] if len(obs.shape) == 2 else 1
        self._states, self._output_names = [], [outputs.pop(0).name]
        for node in inputs[1:]:
            sizes = _Input(node, -1).declared
            self._states.append(_Input(node, sizes.index(self._batch) if self._batch in sizes else -1))
            alike = [out for out in outputs if _may_match(out.shape, node.shape)]
            if not alike or (self._states[-1].axis < 0 and self._batch != 1):
                raise PeError(
                    f"{self._path} has the input '{node.name}' beside its observation. A state needs the"
                    " batch axis, and an output of the same shape that renews it."
                )
            outputs.remove(renewing := max(alike, key=lambda out: node.name in out.name))
            self._output_names.append(renewing.name)
        counts = [
            np.prod([size or 1 for size in each.declared], dtype=float) for each in (obs, *self._states)
        ]
        if max(counts) > MAX_CALL_VALUES or self._batch == 0:
            raise PeError(f"{self._path} has an input that is empty, or past {MAX_CALL_VALUES:,} numbers.")

    def _misfits(self, game: Game, team: str) -> Iterator[str]:
        size, features, space = (
            len(game.teams[team]),
            len(self._columns) or game.features[team],
            game.action_space,
        )
        if self._obs.declared[-1] not in {None, features}:
            yield f"it takes {self._obs.declared[-1]} features, and the game has {features}"
        if self._agents not in {1, size}:
            yield f"it has one actor each for {self._agents} robots, not {size}"
        if len(self._obs.declared) == 2:  # a fixed batch of the team's size may have a row for each robot
            self._seats = size if self._batch == size else 1
        obs = np.random.default_rng(0).uniform(-1, 1, (2, size, features)).astype(np.float32)
        together, again, alone = (
            self._outputs(obs[:, members], members, self.initial_state(2, members)[1])[0]
            for members in ([*range(size)], [*range(size)], [0])
        )
        if together.shape[-1] not in {space.size, space.outputs}:
            wanted = f"a choice, or {space.choices} scores" if space.choices else f"{space.size}"
            yield f"it gives {together.shape[-1]} numbers for each robot, and an action is {wanted}"
        if not np.isfinite(together).all():
            yield "its actions are not finite"
        if (together == again).all() and not np.allclose(together[:, :1], alone, rtol=0.01, atol=0.01):
            yield "one robot's action depends on the others' observations, which its node does not have"

    def _outputs(self, obs: Array, members: list[int], memory: list[Array]) -> tuple[Array, list[Array]]:
        """Where the model has a place for each robot of the team, those not played here observe zeros."""
        if self._obs.declared[-1] not in {None, obs.shape[-1]}:
            raise PeError(
                f"{self._path} takes {self._obs.declared[-1]} features; the observations have shape"
                f" {obs.shape}."
            )
        with self._blamed("cannot play these observations"):
            places: Any = members if self._seats > 1 else slice(None)
            seated = np.zeros((len(obs), max(self._seats, len(members)), obs.shape[-1]), np.float32)
            seated[:, places] = obs
            rows = [seated.reshape(-1, *self._obs.shape[:-1], obs.shape[-1])]
            rows += [part.reshape(-1, *part.shape[2:]) for part in memory]
            step = self._batch or len(rows[0])
            calls = [
                self._call([part[at : at + step] for part in rows]) for at in range(0, len(rows[0]), step)
            ]
            output, *renewed = map(np.concatenate, zip(*calls, strict=True))
            memory = [new.reshape(old.shape) for new, old in zip(renewed, memory, strict=True)]
            return output.reshape(*seated.shape[:2], -1)[:, places].astype(np.float32), memory

    def _call(self, rows: list[Array]) -> list[Array]:
        """One run of the model, with a fixed batch filled up."""
        count, size = len(rows[0]), self._batch or len(rows[0])
        feeds = {
            each.name: each.feed(part if count == size else np.resize(part, (size, *part.shape[1:])))
            for each, part in zip((self._obs, *self._states), rows, strict=True)
        }
        output, *states = self._session.run(self._output_names, feeds)
        states = [np.moveaxis(s, max(each.axis, 0), 0) for s, each in zip(states, self._states, strict=True)]
        return [part.reshape(size, -1)[:count] for part in (output, *states)]

    @contextmanager
    def _blamed(self, what: str, errors: Any = Exception) -> Iterator[None]:
        """The errors of onnxruntime have no narrower base than `Exception`."""
        try:
            yield
        except (PeError, MemoryError):
            raise
        except errors as error:
            raise PeError(f"{self._path} {what}: {' '.join(str(error).split())[-200:]}") from None


def _may_match(first: list[Any], second: list[Any]) -> bool:
    """Whether two declared shapes can be the same, given that some sizes are only names."""
    return len(first) == len(second) and all(
        a == b or not (isinstance(a, int) and isinstance(b, int)) for a, b in zip(first, second, strict=True)
    )
