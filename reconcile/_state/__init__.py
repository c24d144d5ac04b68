"""Who writes and reads each field of a graph's shared state."""
