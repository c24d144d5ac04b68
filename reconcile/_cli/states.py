"""`state`."""

COMMANDS = ()
