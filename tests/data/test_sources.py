"""Named datasets and their downloads, from a server on loopback."""

import hashlib
import io
import re
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from asc.data import sources
from asc.data.published import fetching
from asc.data.published.releases import Archive, Release, read_releases
from asc.data.sources import demo, published
from asc.errors import UserError

TUT = {
    "meta.zip": {
        "dev/evaluation_setup/fold1_train.txt": "audio/a.wav\tbus",
        "dev/evaluation_setup/fold1_evaluate.txt": "audio/b.wav\tcar",
        "dev/evaluation_setup/fold2_train.txt": "audio/b.wav\tcar",
        "dev/evaluation_setup/fold2_evaluate.txt": "audio/a.wav\tbus",
    },
    "audio.zip": {"dev/audio/a.wav": "a", "dev/audio/b.wav": "b"},
}
ESC_TABLE = "filename,fold,category,esc10,src_file\na.wav,1,dog,True,1\nb.wav,2,dog,True,2\nc.wav,2,cow,False,3"
ESC = {"master.zip": {"esc/meta/esc50.csv": ESC_TABLE} | {f"esc/audio/{name}.wav": name for name in "abc"}}


def pack(name, members):
    """A member whose content is a Path becomes a link."""
    stream = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(stream, "w") as archive:
            for member, text in members.items():
                archive.writestr(member, text)
    else:
        with tarfile.open(fileobj=stream, mode="w:gz") as archive:
            for member, text in members.items():
                info = tarfile.TarInfo(member)
                if isinstance(text, Path):
                    info.type, info.linkname, text = tarfile.SYMTYPE, str(text), ""
                info.size = len(text)
                archive.addfile(info, io.BytesIO(text.encode()))
    return stream.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """A fault is a word, or a status with its Retry-After."""
        name, server = self.path[1:], self.server
        server.requests.append(name)
        server.headers.append(self.headers)
        fault = server.faults[name].pop(0) if server.faults.get(name) else None
        whole = server.files[name][:: -1 if fault == "wrong" else 1]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * server.takes_ranges
        status, retry_after = fault if isinstance(fault, tuple) else (206 if start else 200, None)
        body = whole[start:] if status < 300 else b"busy"
        self.send_response(status if body else 416)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        if status == 206:
            self.send_header("Content-Range", f"bytes {start}-{len(whole) - 1}/{len(whole)}")
        if fault != "cut unannounced":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault in ("cut", "cut unannounced", "stall") else body)
        if fault == "stall":
            self.rfile.read()  # until the client has gone

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Stands in for every publisher, so that no test can reach a real one."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests, server.releases = {}, {}, [], {}
        server.headers, server.waits, server.takes_ranges = [], [], True
        monkeypatch.setattr(fetching, "time", SimpleNamespace(sleep=server.waits.append))
        monkeypatch.setattr(sources, "read_releases", lambda: server.releases)

        def publish(name, folder, archives):
            files = {file: pack(file, members) for file, members in archives.items()}
            server.files |= files
            url = f"http://127.0.0.1:{server.server_port}/"
            listed = [Archive(url + file, len(body), hashlib.md5(body).hexdigest()) for file, body in files.items()]
            server.releases[name] = Release(folder, "for tests only", listed)

        server.publish = publish
        publish("tut2017", "dev", TUT)
        publish("esc50", "esc", ESC)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_dataset_is_announced_and_fetched_once(server, tmp_path, capsys):
    dataset = published(None, tmp_path, "tut2017")
    assert [each.path.read_text() for each in dataset.recordings] == ["a", "b"]
    assert re.match(r"Downloading dev \([\d.]+ k?B\) to .*\nLicence: for tests only", capsys.readouterr().err)
    assert published(None, tmp_path, "tut2017") == dataset
    assert server.requests == ["meta.zip", "audio.zip"]


@pytest.mark.parametrize("folder", ["", "absent/too"])
def test_an_empty_root_takes_the_download_and_is_then_enough_alone(server, tmp_path, folder):
    root, cache = tmp_path / folder, tmp_path / "cache"
    dataset = published(root, cache, "tut2017")
    assert dataset == published(root, cache, "tut2017") == published(root / "dev", cache, "tut2017")
    assert dataset == demo(root, cache)
    assert not dataset.synthetic
    assert not (cache / "datasets").exists()
    assert len(server.requests) == 2


def test_a_root_with_another_published_dataset_is_not_mistaken_for_this_one(tmp_path):
    published(None, tmp_path, "esc50")
    (tmp_path / "mine").mkdir()
    (tmp_path / "datasets/esc").rename(tmp_path / "mine/esc")
    assert published(tmp_path / "mine", tmp_path, "tut2017").classes == ["bus", "car"]


def ranges(server):
    return [headers["Range"] for headers in server.headers[1:]]


@pytest.mark.parametrize("takes_ranges", [True, False])
@pytest.mark.parametrize("fault", ["cut", "cut unannounced"])
def test_a_cut_off_archive_is_resumed(server, tmp_path, fault, takes_ranges):
    server.faults["audio.zip"], server.takes_ranges = [fault], takes_ranges
    assert len(published(None, tmp_path, "tut2017").recordings) == 2
    assert ranges(server) == [None, f"bytes={len(server.files['audio.zip']) // 2}-"]
    assert all(re.fullmatch(r"asc-lightning/[\d.]+", headers["User-Agent"]) for headers in server.headers)


def test_cuts_do_not_count_against_a_download_that_advances(server, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "ATTEMPTS", 2)
    server.faults["audio.zip"] = ["cut"] * 4
    assert len(published(None, tmp_path, "tut2017").recordings) == 2


@pytest.mark.parametrize(
    ("faults", "waits"),
    [
        ([(429, "120"), (503, "7")], [120, 7]),
        ([(429, None), (503, "soon"), (502, None), (429, "-1")], [1, 2, 4, 8]),
    ],
)
def test_a_busy_server_is_waited_for(server, tmp_path, caplog, faults, waits):
    server.faults["audio.zip"] = list(faults)
    assert len(published(None, tmp_path, "tut2017").recordings) == 2
    assert server.waits == waits
    assert f"429 Too Many Requests. Trying again in {waits[0]} s" in caplog.text


def test_a_wait_may_be_given_as_a_date(server, tmp_path):
    server.faults["audio.zip"] = [(503, formatdate(time.time() + 800, usegmt=True))]
    published(None, tmp_path, "tut2017")
    assert server.waits == [pytest.approx(750, abs=50)]


def test_a_killed_download_is_resumed_and_needs_room_only_for_the_rest(server, tmp_path, monkeypatch):
    server.publish("tut2017", "dev", {"all.zip": TUT["meta.zip"] | TUT["audio.zip"] | {"dev/x": bytes(1 << 20)}})
    server.faults["all.zip"] = ["stall"]
    imports = "from pathlib import *; from asc.data.published.releases import *"
    imports += "; from asc.data.published.downloads import download"
    part = tmp_path / "asc-archives/dev/all.zip.part"
    program = f"{imports}; download({server.releases['tut2017']!r}, Path({str(tmp_path)!r}))"
    with subprocess.Popen([sys.executable, "-c", program]) as job:
        while job.poll() is None and not (part.exists() and part.stat().st_size >= 1 << 18):
            time.sleep(0.01)
        job.kill()
    held, size = part.stat().st_size, len(server.files["all.zip"])
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=2.2 * size - held + 1))
    assert len(published(tmp_path, tmp_path, "tut2017").recordings) == 2
    assert ranges(server) == [f"bytes={held}-"]


@pytest.mark.parametrize("takes_ranges", [True, False])
@pytest.mark.parametrize("length", [20, 2000])
def test_the_beginning_of_another_file_is_discarded(server, tmp_path, length, takes_ranges):
    server.takes_ranges = takes_ranges
    (tmp_path / "asc-archives/dev").mkdir(parents=True)
    (tmp_path / "asc-archives/dev/audio.zip.part").write_bytes(b"x" * length)
    assert len(published(tmp_path, tmp_path, "tut2017").recordings) == 2
    assert ranges(server) == [f"bytes={length}-", None]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([(503, None)] * 7, "7 attempts"),
        (["cut", (404, None)], "404"),
        ([(429, "3600")], "again in 60 minutes"),
        (["wrong"], "checksum is wrong"),
    ],
)
def test_a_failure_installs_nothing_and_keeps_finished_archives(server, tmp_path, faults, message):
    server.faults["audio.zip"] = list(faults)
    with pytest.raises(UserError, match=f"audio.zip.*{message}"):
        published(tmp_path, tmp_path, "tut2017")
    assert not (tmp_path / "dev").exists()
    assert len(published(tmp_path, tmp_path, "tut2017").recordings) == 2
    assert server.requests == ["meta.zip"] + ["audio.zip"] * (len(faults) + 1)


def test_what_a_killed_job_left_is_not_used(server, tmp_path):
    store = tmp_path / "asc-archives/dev"
    (store / "unfinished/unpacked/dev").mkdir(parents=True)
    (store / "unfinished/unpacked/dev/meta.txt").write_text("audio/torn.wav\tbus")
    (store / "meta.zip").write_bytes(server.files["meta.zip"])
    (store / "audio.zip").write_bytes(server.files["audio.zip"][:50])
    assert len(published(tmp_path, tmp_path, "tut2017").recordings) == 2
    assert server.requests == ["audio.zip"]


@pytest.mark.parametrize(
    ("archive", "kind"),
    [("x.zip", "up"), ("x.zip", "absolute"), ("x.tar.gz", "up"), ("x.tar.gz", "absolute"), ("x.tar.gz", "link")],
)
def test_a_member_outside_its_folder_is_refused(server, tmp_path, archive, kind):
    members = {
        "up": {"dev/../../../../escaped": "x"},
        "absolute": {str(tmp_path / "escaped"): "x"},
        "link": {"dev/out": tmp_path, "dev/out/escaped": "x"},
    }
    server.publish("tut2017", "dev", {**TUT, archive: members[kind]})
    with pytest.raises(UserError, match="reaches outside"):
        published(tmp_path, tmp_path, "tut2017")
    assert not list(tmp_path.rglob("escaped"))
    assert not (tmp_path / "dev").exists()


def test_a_tar_archive_is_unpacked_without_the_filters_that_early_pythons_lack(server, tmp_path, monkeypatch):
    for name in ("extract", "extractall"):
        monkeypatch.delattr(tarfile.TarFile, name)
    server.publish("tut2017", "dev", {"all.tar.gz": TUT["meta.zip"] | TUT["audio.zip"]})
    assert [each.path.read_text() for each in published(None, tmp_path, "tut2017").recordings] == ["a", "b"]


def test_too_little_space_is_refused_before_any_request(server, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(UserError, match="needs about"):
        published(None, tmp_path, "tut2017")
    assert server.requests == []


def test_two_jobs_at_once_download_once(server, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: published(None, tmp_path, "tut2017"), range(2))
    assert first == second
    assert server.requests == ["meta.zip", "audio.zip"]


def test_an_archive_without_a_checksum_is_checked_by_its_contents(server, tmp_path):
    release = server.releases["esc50"]
    release = replace(release, archives=[replace(release.archives[0], md5=None)])
    server.releases["esc50"] = replace(release, contents={"meta/esc50.csv": "0" * 32})
    server.faults["master.zip"] = ["cut unannounced"]
    with pytest.raises(UserError, match=r"checksum of meta/esc50\.csv is wrong"):
        published(None, tmp_path, "esc50")
    server.releases["esc50"] = replace(
        release, contents={"meta/esc50.csv": hashlib.md5(ESC_TABLE.encode()).hexdigest()}
    )
    assert published(None, tmp_path, "esc50").classes == ["cow", "dog"]
    assert len(server.requests) == 2


def test_esc10_is_a_subset_of_esc50_or_whatever_else_its_root_holds(server, tmp_path):
    assert published(None, tmp_path, "esc10").classes == ["dog"]
    assert published(None, tmp_path, "esc50").classes == ["cow", "dog"]
    (tmp_path / "own.csv").write_text("path,label\ndatasets/esc/audio/c.wav,calf")
    assert published(tmp_path / "own.csv", tmp_path, "esc10").classes == ["calf"]
    assert server.requests == ["master.zip"]


@pytest.mark.parametrize(
    ("lists", "label"), [({}, None), ({"eval/evaluation_setup/evaluate.txt": "1.wav\tbus"}, "bus")]
)
def test_each_development_fold_is_tested_on_the_evaluation_set(server, tmp_path, lists, label):
    members = {"eval/evaluation_setup/test.txt": "1.wav", "eval/1.wav": "1", **lists}
    server.publish("tut2017_eval", "eval", {"eval.zip": members})
    dataset = published(None, tmp_path, "tut2017_eval")
    assert [[each.id for each in split.train] for split in dataset.folds.values()] == [["audio/a.wav"], ["audio/b.wav"]]
    assert [[(each.id, each.label) for each in split.test] for split in dataset.folds.values()] == [
        [("1.wav", label)]
    ] * 2
    assert published(tmp_path / "datasets/dev", tmp_path, "tut2017_eval") == dataset
    with pytest.raises(UserError, match="holds neither dev nor eval"):
        published(tmp_path, tmp_path, "tut2017_eval")


def test_the_demo_is_marked_synthetic(tmp_path, monkeypatch):
    published(tmp_path, tmp_path, "tut2017")
    monkeypatch.setattr("asc.data.synthetic.demo.write_demo", lambda cache_dir: cache_dir / "dev")
    assert demo(None, tmp_path).synthetic


def test_every_named_dataset_has_a_release_that_can_be_checked():
    configs = [yaml.safe_load(path.read_text()) for path in (Path(__file__).parents[2] / "conf/data").glob("*.yaml")]
    releases = read_releases()
    assert {each["name"] for each in configs if each.get("_target_", "").endswith("published")} == {*releases, "esc10"}
    for release in releases.values():
        for archive in release.archives:
            assert archive.url.startswith("https://")
            assert re.fullmatch("[0-9a-f]{32}", archive.md5 or release.contents["meta/esc50.csv"])
