"""What every node shares: topic names, QoS, message conversion, and starting and stopping."""
