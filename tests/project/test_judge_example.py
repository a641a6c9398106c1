"""The recorded verdicts of a real model give the figures that the manual shows."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_real_judge_replays_and_is_calibrated_as_the_manual_says(project):
    shutil.copytree(ROOT / "examples/judge", project.path, dirs_exist_ok=True)
    stored = project.stored()
    result = project.run("--sop-agent=scripted_agent:agent", "--sop-record=none")
    assert result.calls == 0
    assert len(result.statuses) == 48
    assert "stale" not in result.statuses.values()
    assert "The judged rule polite is calibrated" in result.text

    printed = project.sopbench("calibrate", "support_desk", "labels.csv")[1]
    manual = (ROOT / "docs/reference/rules.md").read_text(encoding="utf-8")
    shown = re.search(r"^```text\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)[1]
    assert shown.splitlines() == [line for line in printed.splitlines() if not line.startswith("  case ")]
    assert project.stored() == stored
