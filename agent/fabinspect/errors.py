"""The one error that users are meant to see."""


class InputError(Exception):
    """Something that a user or a tool supplied cannot be used.

    The message says what was wrong, where, and what to do. Commands print it and end with 2; an
    inspection that raises it ends in the verdict `invalid`.
    """
