"""Opt-in: start examples/local_model/serve.sh, and set SOPBENCH_LOCAL_MODEL_PORT to its port."""

import os
import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/local_model/order_status"


@pytest.mark.skipif("SOPBENCH_LOCAL_MODEL_PORT" not in os.environ, reason="set SOPBENCH_LOCAL_MODEL_PORT")
@pytest.mark.parametrize("model", ["openai:smollm2-1.7b", "smollm2-1.7b"])
def test_a_real_model_is_recorded_and_replayed(project, monkeypatch, model):
    shutil.copytree(EXAMPLE, project.path / "suite")
    url = f"http://127.0.0.1:{int(os.environ['SOPBENCH_LOCAL_MODEL_PORT'])}"
    monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
    args = [f"--sop-model={model}", "--sop-temperature=0", "--sop-max-tokens=48", "--sop-sample=3"]
    live = project.run(*args)
    assert "passed" in live.statuses.values()
    assert all(each["calls"][0]["tool"] == "get_order" for each in live.report["results"])
    assert project.run(*args, "--sop-record=none").report == live.report
