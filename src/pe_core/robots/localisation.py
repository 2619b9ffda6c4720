"""How far off a real robot's pose may be. The referee of a fleet and every simulation use the same rule."""

from pydantic import Field

from pe_core.config import Config
from pe_core.kernel import kernel


class Localisation(Config):
    """One robot's pose source, as far as its error goes."""

    pose_error: float = Field(0.0, ge=0, le=2, description="The error of a fresh fix (m).")
    heading_error: float = Field(0.0, ge=0, le=0.5, description="The error of that fix's heading (rad).")
    drift: float = Field(0.0, ge=0, le=0.5, description="Odometry's error for each metre driven (m).")
    fix_every: float | None = Field(
        None,
        ge=0,
        le=100,
        description="The distance driven between fixes (m); null if its mark is the only one.",
    )

    def slack(self, driven: float, from_fix: float) -> float:
        """After driving that far since the last fix, to that distance from it."""
        return slack(self.pose_error, self.heading_error, self.drift, driven, from_fix)


@kernel
def slack(pose_error: float, heading_error: float, drift: float, driven: float, from_fix: float) -> float:
    """A wrong heading turns the whole path about the fix, so it costs by the distance from there alone."""
    return pose_error + heading_error * from_fix + drift * driven
