"""Ways in which a command ends early."""


class CommandError(Exception):
    """The command cannot be carried out. The message is for the user."""


class Interrupted(Exception):
    """The user asked to pause."""
