"""The actors in torch, by name."""

from pe_trainer.models.attention import Attention
from pe_trainer.models.base import Blueprint, Model
from pe_trainer.models.custom import Custom
from pe_trainer.models.fuzzy import Fuzzy
from pe_trainer.models.gru import Gru
from pe_trainer.models.mlp import Guided, Mlp
from pe_trainer.models.moves import Moves

MODELS: dict[str, type[Model]] = {
    kind.architecture: kind for kind in (Mlp, Gru, Attention, Moves, Guided, Fuzzy)
}


def make_actor(blueprint: Blueprint) -> Model:
    """With random weights. A name that is not one of ours is a user's `module:Class`."""
    return MODELS.get(blueprint.actor, Custom)(blueprint)
