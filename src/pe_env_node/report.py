"""What the referee hands to whoever started it."""

from pydantic import BaseModel


class Outcome(BaseModel):
    """How one episode ended, for the game's first team. Contacts count until all are at rest."""

    episode: int
    success: bool
    seconds: float
    contacts: int

    def describe(self) -> str:
        contacts = f", contacts: {self.contacts}" if self.contacts else ""
        return f"{'success' if self.success else 'failure'} after {self.seconds:.1f} s{contacts}"


class Report(BaseModel):
    """The times run from the first step that every robot answered."""

    outcomes: list[Outcome] = []
    simulated_s: float = 0.0
    wall_s: float = 0.0
    paths: list[list[list[tuple[float, float, float]]]] = []
    """x, y and yaw, by episode, tick and body, for the first few episodes."""
