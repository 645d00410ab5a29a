"""How a file that cannot be imported is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from neurogen.codegen.text import printable
from neurogen.errors import InputError


class UnsupportedError(Exception):
    """Carries what it is about an operator that cannot be imported, to follow its name."""


def refusal(path: Path, number: int, name: str, what: object = "") -> str:
    """Files' viewers, such as Netron, count the operators from 0."""
    operator = f"operator {number}, counting from 0, is {name} {what}".rstrip()
    return f"{path}: {operator}, which cannot be imported. docs/importing.md lists those that can."


@contextmanager
def blaming(headline: str) -> Iterator[None]:
    """The formats' libraries have no one kind of exception for a file that makes no sense."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{headline}: {printable(str(error))[:300].rstrip('.')}.") from error
