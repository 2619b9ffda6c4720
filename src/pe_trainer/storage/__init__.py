"""What training keeps: rollouts, replay buffers and checkpoints."""
