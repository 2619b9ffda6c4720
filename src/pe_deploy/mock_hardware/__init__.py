"""What real bases and pose sources do, habits included, on plain values and an explicit clock."""
