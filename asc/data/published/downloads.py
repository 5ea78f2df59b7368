"""Fetching published datasets: checked, unpacked safely, and in place only once whole."""

import hashlib
import shutil
import sys
import tarfile
import zipfile
import zlib
from functools import partial
from pathlib import Path, PureWindowsPath

from filelock import FileLock, Timeout

from asc.data.layouts import ARCHIVES, marker_of, unwrap
from asc.data.published.fetching import fetch
from asc.data.published.releases import Archive, Release
from asc.errors import UserError
from asc.text import printable_lines, size_text

UNPACKED_RATIO = 1.2  # audio hardly compresses
PARTIAL = ".part"  # ends the name of an archive that has not all arrived


def download(release: Release, parent: Path) -> Path:
    """The release's folder in `parent`. It is fetched first, unless it is there or another job is fetching it."""
    folder, store = parent / release.folder, parent / ARCHIVES / release.folder
    try:
        store.mkdir(parents=True, exist_ok=True)
        lock = FileLock(store.with_name(f"{release.folder}.lock"))
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            _say(f"Waiting for another job that is downloading {release.folder}.")
            held = lock.acquire()
        with held:
            if not folder.exists():
                _install(release, store, folder)
    except OSError as error:
        raise UserError(
            f"{release.folder} cannot be written to {parent}: {error.strerror or error}. Make room there, or set "
            "data.root to an empty folder elsewhere. What has arrived is kept."
        ) from error
    return folder


def _install(release: Release, store: Path, folder: Path) -> None:
    work = store / "unfinished"
    shutil.rmtree(work, ignore_errors=True)  # left by a job that was killed
    size = sum(archive.bytes for archive in release.archives)
    _say(f"Downloading {release.folder} ({size_text(size)}) to {folder}.\nLicence: {release.licence}")
    paths = [store / f"{each.name}{ending}" for each in release.archives for ending in ("", PARTIAL)]
    needed = (1 + UNPACKED_RATIO) * size - sum(path.stat().st_size for path in paths if path.exists())
    if (free := shutil.disk_usage(store).free) < needed:
        raise UserError(
            f"{release.folder} needs about {size_text(needed)} with its archives, and {folder.parent} has "
            f"{size_text(free)} free. Make room, or set data.root to an empty folder on a larger disk."
        )
    try:
        for number, archive in enumerate(release.archives, 1):
            _say(f"[{number}/{len(release.archives)}] {archive.name}")
            _fetch(archive, store)
            _unpack(store / archive.name, work / "unpacked")
        unpacked = unwrap(work / "unpacked")
        _check_contents(release, unpacked, store)
        unpacked.rename(folder)
    finally:
        shutil.rmtree(work, ignore_errors=True)
    _say(f"Done. The archives in {store} may be deleted.")


def _fetch(archive: Archive, store: Path) -> None:
    path, part = store / archive.name, store / f"{archive.name}{PARTIAL}"
    if path.exists() and _is_whole(archive, path):
        return
    path.unlink(missing_ok=True)
    fetch(archive.url, part, archive.bytes, partial(_is_whole, archive))
    part.replace(path)


def _is_whole(archive: Archive, path: Path) -> bool:
    if archive.md5 is None:  # a zip's index is at its end, and unpacking checks each member's CRC
        return zipfile.is_zipfile(path)
    return _md5(path) == archive.md5


def _md5(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, partial(hashlib.md5, usedforsecurity=False)).hexdigest()


def _unpack(path: Path, folder: Path) -> None:
    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as zipped:
                for name in zipped.namelist():
                    _check_member(path, name)
                zipped.extractall(folder)  # which writes links as plain files
        else:
            _unpack_tar(path, folder)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        path.unlink()
        raise UserError(
            f"{path} was damaged ({error}) and is discarded. Repeat the command to fetch it again."
        ) from error


def _unpack_tar(path: Path, folder: Path) -> None:
    """Only files' bytes are taken, with no links, owners or modes. tarfile's own filter needs Python 3.11.4."""
    with tarfile.open(path, "r|*") as tarred:
        for member in tarred:
            _check_member(path, member.name)
            if member.isfile() and (source := tarred.extractfile(member)):
                (target := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(source, file)
            elif not member.isdir():
                raise _unsafe(path, member.name)


def _check_member(path: Path, name: str) -> None:
    member = PureWindowsPath(name)  # which knows both kinds of slash
    if member.anchor or ".." in member.parts:
        raise _unsafe(path, name)


def _unsafe(path: Path, name: str) -> UserError:
    return UserError(
        f"{path} is refused: its member {name!r} is a link, or reaches outside the dataset's folder. "
        "Delete it, fetch the dataset from its publisher, and set data.root to that."
    )


def _check_contents(release: Release, unpacked: Path, store: Path) -> None:
    wrong = [
        name
        for name, md5 in release.contents.items()
        if not (unpacked / name).is_file() or _md5(unpacked / name) != md5
    ]
    if wrong or not marker_of(unpacked):
        problem = f"the checksum of {wrong[0]} is wrong" if wrong else "they hold no list of recordings"
        raise UserError(
            f"The archives in {store} are not the published {release.folder}: {problem}. "
            "Delete them and try again, or fetch the dataset by hand and set data.root to it."
        )


def _say(text: str) -> None:
    print(printable_lines(text), file=sys.stderr, flush=True)
