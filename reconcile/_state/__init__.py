"""Who writes each field of a graph's state, and what happened where they met."""
