"""Reading the text of a list or a label file."""

import json
import unicodedata
from pathlib import Path

from asc.errors import UserError

MOST_BYTES = 100_000_000
MOST_LINES = 1_000_000
MOST_LINE_LENGTH = 100_000  # within the csv module's limit for a cell
OPENING_BYTES = 1 << 18
_BLANKS = "\0 \t\n\xa0\u200b\u202f\u3000\ufeff"


def read_text(path: Path) -> str:
    """With accents in their composed form, so that equal words compare equal."""
    check_size(path)
    try:
        text = _decoded(path.read_bytes(), "strict")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise UserError(f'{path} is not UTF-8 text. Save it with the encoding UTF-8 (in a spreadsheet: "CSV UTF-8").')
    return text


def read_opening(path: Path) -> str:
    """Enough of any file to tell its format. Letters of other encodings are replaced."""
    with path.open("rb") as stream:
        return _decoded(stream.read(OPENING_BYTES), "replace")


def _decoded(content: bytes, errors: str) -> str:
    text = content.decode(json.detect_encoding(content), errors)  # UTF-8, UTF-16 or UTF-32
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def check_size(path: Path) -> None:
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over {MOST_BYTES // 10**6} MB, the limit for a list. Give a part of it.")


def check_rows(path: Path, count: int) -> None:
    if count > MOST_LINES:
        raise UserError(f"{path} has over {MOST_LINES:,} lines, the limit for a list. Give a part of it.")


def read_lines(path: Path) -> list[str]:
    text = read_text(path)
    check_rows(path, text.count("\n") - 1)  # a header does not count
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > MOST_LINE_LENGTH:
        raise UserError(
            f"{path}, line {lines.index(longest) + 1}: over {MOST_LINE_LENGTH:,} characters, the limit for a line. "
            "Give each recording a line, without the long cells."
        )
    return lines


def trim(cell: str) -> str:
    """A cell without the blanks around it, the invisible ones of pasted text included."""
    return cell.strip(_BLANKS)
