"""What was measured: the robots' motion, the incidents, and the figures of a report."""
