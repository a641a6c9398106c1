"""Shows a real regression offline: a real model's recordings, before and after a prompt edit.

With ``--record``, both runs call the model that serve.sh is serving, and write the recordings again.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The demo keeps to one screen. The page has the cost and every miss.
LEFT_OUT = ("usage when live", "order_status A")


def run_pytest(work: Path, recordings: str, *options: str) -> subprocess.CompletedProcess[str]:
    cassettes = f"--sop-cassettes=recordings/{recordings}"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-rN", "order_status", cassettes, *options]
    return subprocess.run(command, cwd=work, capture_output=True, encoding="utf-8", check=False)


def remove_last_example(work: Path) -> None:
    settings = work / "order_status" / "suite.toml"
    kept, _, _ = settings.read_text(encoding="utf-8").rpartition("\n[[examples]]")
    settings.write_text(kept, encoding="utf-8")


def show(run: subprocess.CompletedProcess[str], expected_status: int) -> None:
    if run.returncode != expected_status:
        sys.exit(f"{run.stdout}{run.stderr}\npytest ended with {run.returncode}, not {expected_status}.")
    # What lies between the heading of the results and pytest's closing count.
    results = run.stdout.partition(" SOP results ")[2].splitlines()[1:-1]
    for paragraph in "\n".join(results).split("\n\n"):
        if not paragraph.startswith(LEFT_OUT):
            print(paragraph, end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=int, metavar="PORT", help="call the model on this port of serve.sh")
    parser.add_argument(
        "--folder", type=Path, default=HERE.parents[1] / "build", help="make demo/ in this folder"
    )
    args = parser.parse_args()
    port, work = args.record, args.folder / "demo"
    mode = "--sop-record=all" if port else "--sop-record=none"
    if port:
        os.environ.update(OPENAI_BASE_URL=f"http://127.0.0.1:{port}/v1", OPENAI_API_KEY="none")
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(HERE / "order_status", work / "order_status")
    shutil.copy(HERE / "pytest.ini", work)
    if not port:
        shutil.copytree(HERE / "recordings", work / "recordings")

    print("1. SmolLM2-1.7B-Instruct answers questions about orders. This run is the baseline.\n")
    show(run_pytest(work, "before", mode, "--sop-json=baseline.json"), expected_status=0)
    print("2. The prompt is shortened: it loses the last of its three worked examples.\n")
    remove_last_example(work)
    show(
        run_pytest(work, "after", mode, "--sop-baseline=baseline.json", "--sop-html=report.html"),
        expected_status=1,
    )
    print(f"The page, with both transcripts of each case: {os.path.relpath(work / 'report.html')}")
    if port:
        shutil.rmtree(HERE / "recordings")
        shutil.copytree(work / "recordings", HERE / "recordings")


if __name__ == "__main__":
    main()
