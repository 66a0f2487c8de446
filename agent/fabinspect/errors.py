"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Something that a user or a tool supplied cannot be used.

    The message says what was wrong, where, and what to do. Commands print it and end with 2; an
    inspection that raises it ends in the verdict `invalid`.
    """


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put a place, such as a file or its row, before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
