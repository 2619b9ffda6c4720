"""Floor plans: read from Nav2's maps or generated, stored, and outlined."""
