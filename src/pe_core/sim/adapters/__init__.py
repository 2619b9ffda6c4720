"""The simulator for other libraries: PettingZoo, TorchRL, BenchMARL and Matplotlib."""
