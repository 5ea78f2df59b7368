import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_trains_outside_the_checkout(write_tones, tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", site, ROOT], check=True)
    write_tones(tmp_path / "tones", {"a": 2, "b": 2})
    environment = {**os.environ, "PYTHONPATH": str(site), "ASC_CACHE_DIR": str(tmp_path / "cache")}

    def asc(*arguments):
        command = [site / "bin/asc", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)

    assert str(site / "asc/conf") in asc("train", "--info", "searchpath").stdout
    trained = asc("train", "data.root=tones", "model.n_components=8")
    assert ("100.0% of 2 test clips" in trained.stdout, trained.stderr) == (True, "")
    asc("evaluate")
    assert (tmp_path / "outputs/report/report.html").exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "outputs", "site", "tones"]
