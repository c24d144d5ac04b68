"""`drill`."""

COMMANDS = ()
