"""pydantic's base class, with a plain message for an attribute that has no type."""

import re
from difflib import get_close_matches
from typing import TYPE_CHECKING

import numpy as np
import pydantic

from gibbs.errors import GibbsError

__all__ = ["Declared"]
OWN = "joint", "conditionals", "keep", "same_length"


def _remedy(name: str, value: object) -> str:
    if own := get_close_matches(name.lower(), OWN, 1, 0.8) or ["joint"] * (type(value).__name__ == "Joint"):
        return f"Call it `{own[0]}`."
    kind = "gibbs.Vector" if isinstance(value, list | np.ndarray) else type(value).__name__
    return f"A field needs a type: write `{name}: {kind} = ...`."


if TYPE_CHECKING:  # a type checker can't follow a metaclass that is found at run time
    from pydantic import BaseModel as Declared
else:

    class Explaining(type(pydantic.BaseModel)):
        def __new__(cls, title, bases, members, **options):
            try:
                return super().__new__(cls, title, bases, members, **options)
            except pydantic.PydanticUserError as error:
                found = re.search(r"`(\w+) = ", error.message)
                if error.code != "model-field-missing-annotation" or not found:
                    raise
                raise GibbsError(
                    f"{title} can't have `{found[1]} = ...`. {_remedy(found[1], members[found[1]])}"
                ) from None

    class Declared(pydantic.BaseModel, metaclass=Explaining):
        pass
