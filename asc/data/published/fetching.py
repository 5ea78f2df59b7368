"""Fetching one file over HTTP: waiting when the server asks for that, and resuming where it was cut off."""

import logging
import re
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import requests
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from asc.errors import UserError
from asc.progress import Progress

ATTEMPTS = 7  # in a row that bring nothing new, with waits of 1, 2, 4... seconds between them
LONGEST_WAIT_SECONDS = 900
TIMEOUT_SECONDS = 60
BLOCK_BYTES = 1 << 16
BY_HAND = "fetch the dataset by hand and set data.root to it."

log = logging.getLogger(__name__)


def fetch(url: str, path: Path, size: int, is_whole: Callable[[Path], bool]) -> None:
    """Complete the file at `path`, which should have about `size` bytes."""
    # A wrong checksum may be the fault of what an earlier command left, so the file is then fetched afresh.
    for _ in range(2 if path.exists() else 1):
        if _complete(url, path, size, is_whole):
            return
        path.unlink()
    raise UserError(
        f"{url} is not the published archive: its checksum is wrong, so it was discarded. Try again later, or {BY_HAND}"
    )


def _complete(url: str, path: Path, size: int, is_whole: Callable[[Path], bool]) -> bool:
    """Whether the file is whole, once all its bytes have come."""
    path.touch()
    if path.stat().st_size >= size and is_whole(path):
        return True
    failures = 0
    while True:
        held, asked = path.stat().st_size, 0.0
        try:
            response = _append(url, path, size)
        except (requests.RequestException, HTTPError) as error:
            problem = "it was cut off" if path.stat().st_size > held else f"the connection failed: {error}"
        else:
            status, asked = response.status_code, _asked_wait(response)
            if status == requests.codes.range_not_satisfiable:  # the server has no further bytes
                return is_whole(path)
            if response.ok and ((whole := is_whole(path)) or path.stat().st_size >= size):
                return whole
            problem = "it was cut off" if response.ok else f"the server answered {status} {response.reason}"
            if 400 <= status < 500 and status not in (408, 429):
                raise _given_up(url, problem, "Try again later")
        failures = 1 if path.stat().st_size > held else failures + 1
        if failures == ATTEMPTS:
            raise _given_up(url, f"{ATTEMPTS} attempts failed; {problem}", "Check the connection and try again")
        if asked > LONGEST_WAIT_SECONDS:
            limit = f"{problem}, and asks for a wait of over {LONGEST_WAIT_SECONDS / 60:.0f} minutes"
            raise _given_up(url, limit, f"Try again in {asked / 60:.0f} minutes")
        wait = max(asked, 2 ** (failures - 1))
        log.warning("%s: %s. Trying again in %.0f s.", url, problem, wait)
        time.sleep(wait)


def _append(url: str, path: Path, size: int) -> requests.Response:
    held = path.stat().st_size
    headers = {"User-Agent": f"asc-lightning/{version('asc-lightning')}", "Accept-Encoding": "identity"}
    if held:
        headers["Range"] = f"bytes={held}-"
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if not response.ok:
            return response
        # A server may ignore the range. What is held is then skipped, so that another cut loses none of it.
        stated = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
        position = int(stated[1]) if stated else 0
        with (
            path.open("ab") as file,
            Progress("Download", size, "byte", position) as bar,
        ):
            for block in response.raw.stream(BLOCK_BYTES, decode_content=False):
                file.write(block[max(0, held - position) :])
                position += len(block)
                bar.update(len(block))
    return response


def _asked_wait(response: requests.Response) -> float:
    """Retry-After holds seconds or a date."""
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (InvalidHeader, ValueError):
        return 0.0


def _given_up(url: str, problem: str, remedy: str) -> UserError:
    return UserError(f"{url} could not be downloaded ({problem}). {remedy}: what has arrived is kept. Or {BY_HAND}")
