"""One training run: its plan, collection, evaluation and folder."""
