"""A durable line before a side-effect tool runs, and another after it."""
