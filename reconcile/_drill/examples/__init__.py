"""Small agents that each commit one fault, and with --fixed do not. They share kit.py."""
