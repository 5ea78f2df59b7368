"""Fetching published datasets: checked, unpacked safely, and in place only once whole."""

import shutil
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

import pooch
import requests
from filelock import FileLock, Timeout

from asc.data.layouts import ARCHIVES, mark_of, unwrap
from asc.data.releases import Archive, Release
from asc.errors import UserError

ATTEMPTS = 3
UNPACKED_RATIO = 1.2  # audio hardly compresses
TIMEOUT_SECONDS = 60


def download(release: Release, parent: Path) -> Path:
    """The release's folder in `parent`. It is fetched first, unless it is there or another job is fetching it."""
    folder, store = parent / release.folder, parent / ARCHIVES / release.folder
    try:
        store.mkdir(parents=True, exist_ok=True)
        lock = FileLock(store.with_name(f"{release.folder}.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _say(f"Waiting for another job that is downloading {release.folder}.")
            lock.acquire()
        try:
            if not folder.exists():
                _install(release, store, folder)
        finally:
            lock.release()
    except OSError as error:
        raise UserError(
            f"{release.folder} cannot be written to {parent}: {error.strerror or error}. Make room there, or set "
            "data.root to an empty folder elsewhere. Finished archives are kept."
        ) from error
    return folder


def _install(release: Release, store: Path, folder: Path) -> None:
    work = store / "unfinished"
    shutil.rmtree(work, ignore_errors=True)  # left by a job that was killed
    size = sum(archive.bytes for archive in release.archives)
    _say(f"Downloading {release.folder} ({_size(size)}) to {folder}.\nLicence: {release.licence}")
    needed = UNPACKED_RATIO * size + sum(each.bytes for each in release.archives if not (store / each.name).exists())
    if (free := shutil.disk_usage(store).free) < needed:
        raise UserError(
            f"{release.folder} needs about {_size(needed)} with its archives, and {folder.parent} has {_size(free)} "
            "free. Make room, or set data.root to an empty folder on a larger disk."
        )
    try:
        for number, archive in enumerate(release.archives, 1):
            _say(f"[{number}/{len(release.archives)}] {archive.name}")
            _fetch(archive, store, work)
            _unpack(store / archive.name, work / "unpacked")
        unpacked = unwrap(work / "unpacked")
        _check_contents(release, unpacked, store)
        unpacked.rename(folder)
    finally:
        shutil.rmtree(work, ignore_errors=True)
    _say(f"Done. The archives in {store} may be deleted.")


def _fetch(archive: Archive, store: Path, work: Path) -> None:
    path = store / archive.name
    if path.exists() and _is_whole(archive, path):
        return
    path.unlink(missing_ok=True)
    work.mkdir(exist_ok=True)
    partial = work / archive.name
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 20, timeout=TIMEOUT_SECONDS)
    for _ in range(ATTEMPTS):
        try:
            downloader(archive.url, str(partial), None)
        except requests.RequestException as error:
            problem = str(error)
        else:
            if _is_whole(archive, partial):
                partial.replace(path)
                return
            if partial.stat().st_size >= archive.bytes:
                raise UserError(
                    f"{archive.url} is not the published archive: its checksum is wrong, so it was discarded. "
                    "Try again later, or fetch the dataset by hand and set data.root to it."
                )
            problem = "it was cut off, or is another file: its checksum is wrong"
    raise UserError(
        f"{archive.url} could not be downloaded in {ATTEMPTS} attempts ({problem}). Check the connection and repeat "
        "the command: finished archives are kept. Or fetch the dataset by hand and set data.root to it."
    )


def _is_whole(archive: Archive, path: Path) -> bool:
    if archive.md5 is None:  # a zip's index is at its end, and unpacking checks each member's CRC
        return zipfile.is_zipfile(path)
    return pooch.file_hash(str(path), "md5") == archive.md5


def _unpack(path: Path, folder: Path) -> None:
    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as zipped:
                for name in zipped.namelist():
                    _check_member(path, name)
                zipped.extractall(folder)  # which writes links as plain files
        else:
            with tarfile.open(path, "r|*") as tarred:
                for member in tarred:
                    _check_member(path, member.name)
                    tarred.extract(member, folder, filter="data")
    except tarfile.FilterError as error:
        raise _unsafe(path, error.tarinfo.name) from error
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        path.unlink()
        raise UserError(
            f"{path} was damaged ({error}) and is discarded. Repeat the command to fetch it again."
        ) from error


def _check_member(path: Path, name: str) -> None:
    member = PureWindowsPath(name)  # which knows both kinds of slash
    if member.anchor or ".." in member.parts:
        raise _unsafe(path, name)


def _unsafe(path: Path, name: str) -> UserError:
    return UserError(
        f"{path} is refused: its member {name!r} reaches outside the dataset's folder. "
        "Delete it, fetch the dataset from its publisher, and set data.root to that."
    )


def _check_contents(release: Release, unpacked: Path, store: Path) -> None:
    wrong = [
        name
        for name, md5 in release.contents.items()
        if not (unpacked / name).is_file() or pooch.file_hash(str(unpacked / name), "md5") != md5
    ]
    if wrong or not mark_of(unpacked):
        problem = f"the checksum of {wrong[0]} is wrong" if wrong else "they hold no list of recordings"
        raise UserError(
            f"The archives in {store} are not the published {release.folder}: {problem}. "
            "Delete them and try again, or fetch the dataset by hand and set data.root to it."
        )


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
