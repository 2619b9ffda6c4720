"""Critics. They take what is seen of a team, (batch, agents, width), and give (critics, values, batch)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pe_trainer.models.ensemble import EnsembleMlp


class Critic(nn.Module):
    """`critics` networks for each of `copies` actors. A `central` one gets all agents side by side."""

    columns: Tensor | None

    def __init__(
        self,
        critics: int,
        copies: int,
        seen: tuple[int, int],
        hidden: Sequence[int],
        dtype: torch.dtype,
        central: bool,
        columns: Sequence[int],
    ) -> None:
        """`seen` is (agents, width). Only those `columns` of each agent's are used."""
        super().__init__()
        self.copies, self._actors, self._central = critics * copies, copies, central
        self._values = copies if central else seen[0]
        self.register_buffer(
            "columns", torch.tensor(columns) if len(columns) < seen[1] else None, persistent=False
        )
        self.net = EnsembleMlp(self.copies, self._sizes((seen[0], len(columns)), hidden, dtype), dtype)

    def _sizes(self, seen: tuple[int, int], hidden: Sequence[int], dtype: torch.dtype) -> tuple[int, ...]:  # noqa: ARG002
        return seen[1] * (seen[0] if self._central else 1), *hidden, 1

    def forward(self, seen: Tensor, only: int | None = None) -> Tensor:
        """With `only`, that one critic of each value, whose weights then get no gradient.

        Central critics may each be given their own view of the team, (copies, batch, agents, width).
        """
        seen = seen if self.columns is None else seen.index_select(-1, self.columns)
        chosen = None if only is None else slice(only * self._actors, (only + 1) * self._actors)
        critics, rows = self.copies // self._actors if only is None else 1, self._rows(seen, chosen)
        rows = rows.repeat(critics, 1, 1) if critics > 1 and 1 < len(rows) == self._actors else rows
        return self.net(rows, chosen).view(critics, self._values, -1)

    def _rows(self, seen: Tensor, chosen: slice | None) -> Tensor:  # noqa: ARG002
        if self._central:
            return seen.reshape(-1, seen.shape[-3], seen.shape[-2] * seen.shape[-1])
        return seen.transpose(0, 1).reshape(self._actors, -1, seen.shape[-1])


class PooledCritic(Critic):
    """A team's one critic, on the mean of its agents' encodings. Neither their number nor order matters."""

    def _sizes(self, seen: tuple[int, int], hidden: Sequence[int], dtype: torch.dtype) -> tuple[int, ...]:
        self.encoder = EnsembleMlp(self.copies, (seen[1], hidden[0]), dtype, inner=True)
        return *hidden, 1

    def _rows(self, seen: Tensor, chosen: slice | None) -> Tensor:
        encoded = self.encoder(seen.flatten(0, 1)[None], chosen).relu()
        return encoded.unflatten(1, seen.shape[:2]).mean(2)


CRITICS = {"concat": Critic, "pooled": PooledCritic}
