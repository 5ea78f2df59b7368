import json
import os
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

from asc.tracking import connection

BLOCK = 32768


@pytest.fixture(scope="module")
def isolated(tmp_path_factory):
    """W&B without the developer's key and settings, aimed at a closed port. Gives a function that sets variables."""
    home = tmp_path_factory.mktemp("wandb")

    def forget():
        wandb.teardown()
        connection.obstacle.cache_clear()
        connection._say_once.cache_clear()

    def restart(**variables):
        forget()
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        folders = {f"WANDB_{kind}_DIR": home for kind in ("CONFIG", "DATA", "CACHE")}
        base = {"WANDB_BASE_URL": "http://127.0.0.1:9", "WANDB_HTTP_TIMEOUT": 1, "WANDB_ERROR_REPORTING": "false"}
        for name, value in {**folders, **base, "NETRC": home / "netrc", **variables}.items():
            patch.setenv(name, str(value))

    with pytest.MonkeyPatch.context() as patch:
        yield restart
        forget()


@pytest.fixture(scope="session")
def logged():
    """Reads the one offline run in a folder: LevelDB's framing of protobuf records, after a 7-byte header."""

    def read(folder):
        (path,) = folder.glob("wandb/offline-run-*/*.wandb")
        data, position, records, piece = path.read_bytes(), 7, [], b""
        while position + 7 <= len(data):
            if (left := BLOCK - position % BLOCK) < 7:
                position += left
                continue
            _, length, kind = struct.unpack_from("<IHB", data, position)
            piece += data[position + 7 : position + 7 + length]
            position += 7 + length
            if kind in (1, 4):  # whole, or the last piece
                records.append(Record.FromString(piece))
                piece = b""

        def values(items):
            return {".".join(item.nested_key) or item.key: json.loads(item.value_json) for item in items}

        run = next(record.run for record in records if record.HasField("run"))
        history = [values(record.history.item) for record in records if record.HasField("history")]
        last = {key: value for row in history for key, value in row.items()}
        return {
            "records": records,
            "run": run,
            "config": values(run.config.update),
            "history": history,
            "last": last,
            "file": lambda key: path.parent / "files" / last[f"{key}.path"],
            "exit_codes": [record.exit.exit_code for record in records if record.HasField("exit")],
        }

    return read


@pytest.fixture
def server():
    """A stand-in for W&B on loopback. Gives its address, and the requests that it received.

    It logs users in and saves views. It opens runs only in the project `flaky`, and is then out of service.
    """
    received = []

    def queries():
        return filter(None, received)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            request = json.loads(body) if self.path == "/graphql" else {}
            received.append(request)
            query, status = request.get("query", ""), 200
            if "upsertView" in query and request["variables"]["projectName"] != "absent":
                answer = {"data": {"upsertView": {"view": {"id": "1", "name": "nw-abc-v"}, "inserted": True}}}
            elif "upsertBucket" in query and request["variables"]["project"] == "flaky":
                project = {"id": "1", "name": "flaky", "entity": {"id": "1", "name": "team"}}
                bucket = {"id": "1", "name": request["variables"]["name"], "project": project}
                answer = {"data": {"upsertBucket": {"bucket": bucket, "inserted": True}}}
            elif any("upsertBucket" in each["query"] and each["variables"]["project"] == "flaky" for each in queries()):
                answer, status = {}, 503
            elif "viewer" in query:
                answer = {"data": {"viewer": {"id": "1", "entity": "team", "username": "user"}}}
            else:
                answer, status = {"errors": [{"message": "permission denied"}]}, 403
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", received
        running.shutdown()
