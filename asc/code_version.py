"""Digests of source code, which tell whether stored results are still those of this code."""

import ast
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from asc.files import digest

PACKAGE = Path(__file__).parent


def code_digest(parts: Iterable[str], outside: Iterable[Path]) -> str:
    """Stands for some of the package's modules or subpackages, and further files. Comments do not count."""
    own = [path for part in parts for pattern in (f"{part}.py", f"{part}/**/*.py") for path in PACKAGE.glob(pattern)]
    sources = {path.read_bytes() for path in {*own, *outside} if path.suffix == ".py"}
    return digest(sorted(map(_syntax_digest, sources)))


@lru_cache(maxsize=1024)
def _syntax_digest(source: bytes) -> str:
    """The syntax tree has no comments and no layout. Its docstrings are taken out."""
    owners: list = [tree := ast.parse(source)]
    for owner in owners:
        owner.body = owner.body[ast.get_docstring(owner, clean=False) is not None :]
        owners += (each for each in owner.body if isinstance(each, ast.ClassDef | ast.FunctionDef))
    return digest(ast.dump(tree, annotate_fields=False))
