"""Many runs: sweeps, and the papers' studies."""
