import json

import pytest

from asc.cli.main import main
from asc.errors import UserError
from asc.tracking.connection import tracked
from asc.tracking.settings import Tracking

KEY = "0" * 40  # well formed, and nobody's


@pytest.mark.parametrize("reason", ["no key", "logging in failed", "opened no run"])
def test_without_a_key_a_server_or_its_consent_it_logs_offline(isolated, server, logged, tmp_path, capfd, reason):
    variables = {} if reason == "no key" else {"WANDB_API_KEY": KEY}
    isolated(**variables, **({"WANDB_BASE_URL": server[0]} if reason == "opened no run" else {}))
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        with tracked(Tracking("asc", None, "group", False, False), tmp_path / name, "train", name, {}) as run:
            run.log({"accuracy": 0.5})
        assert logged(tmp_path / name)["last"]["accuracy"] == 0.5
    (said,) = capfd.readouterr().err.splitlines()
    assert reason in said
    assert said.endswith(f"wandb sync {tmp_path}/*/wandb/offline-run-*")


def test_a_project_name_that_wandb_refuses_is_refused_before_training():
    with pytest.raises(UserError, match=r"logger\.project"):
        Tracking("a/b", None, "group", False, False)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:wandb_workspaces")
def test_the_dashboard_is_saved_as_a_view(isolated, server, capfd):
    address, received = server
    isolated(WANDB_BASE_URL=address, WANDB_API_KEY=KEY)
    assert main(["dashboard", "--project", "scenes"]) == 0
    assert capfd.readouterr() == (f"Dashboard: {address}/team/scenes?nw=abc\n", "")
    (saved,) = [request["variables"] for request in received if "upsertView" in request["query"]]
    assert (saved["entityName"], saved["projectName"]) == ("team", "scenes")
    for key in ("accuracy", "confusion", "dictionary", "misclassified", "results", "epoch"):
        assert json.dumps(key) in saved["spec"]

    assert main(["dashboard", "--project", "absent"]) == 1
    assert "did not save" in capfd.readouterr().err


def test_the_dashboard_needs_a_key(isolated, capfd):
    isolated()
    assert main(["dashboard"]) == 1
    assert "wandb login" in capfd.readouterr().err
