import inspect

from pe_core.games import PRESETS


def test_games_agree_on_the_parameters_of_a_method_that_they_name_alike():
    """Numba keeps the first signature that it meets for a name, and then cannot compile the other game."""
    first = {}
    for game in PRESETS.values():
        for name, method in inspect.getmembers(type(game), inspect.isfunction):
            parameters = tuple(inspect.signature(method).parameters)
            assert first.setdefault(name, parameters) == parameters, (game.name, name)
