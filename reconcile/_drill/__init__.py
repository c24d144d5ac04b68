"""Runs an agent against a stand-in provider, under a fault, and audits what it did."""
