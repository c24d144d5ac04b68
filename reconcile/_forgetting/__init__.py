"""Forgets a file, a customer or all before a date. That takes the mapping, so it is above the store."""
