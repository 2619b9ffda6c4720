"""How a team learns: each algorithm is a small class that works on tensors."""
