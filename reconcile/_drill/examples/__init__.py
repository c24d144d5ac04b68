"""For each cause, an agent that commits it, and its remedy."""
