"""The checks of `pe doctor`."""
