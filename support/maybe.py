"""The annotation of a result that is None only where its documentation says so."""

from typing import Any, TypeAlias

#: With `float | MaybeNone`, a type checker allows both `round(ratio, 2)` and `ratio is None`. With
#: `float | None` it would demand that test before every use. Typeshed does the same.
MaybeNone: TypeAlias = Any
