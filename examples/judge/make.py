"""Make the cases, the judge's recordings and the labelled sheet. The judge must be served: see README.md."""

import csv
import os
import subprocess
import sys
from pathlib import Path

from transcripts import TRANSCRIPTS

SUITE, SHEET = Path("support_desk"), Path("labels.csv")
CALIBRATE = [sys.executable, "-m", "pytest_sopbench.cli", "calibrate", str(SUITE), str(SHEET)]


def write_cases():
    with (SUITE / "cases.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["ticket", "about", "message"])
        for ticket, transcript in enumerate(TRANSCRIPTS, 1):
            writer.writerow([ticket, transcript.rule, transcript.message])


def fill_in_labels():
    with SHEET.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with SHEET.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        for row in rows:
            writer.writerow(row | {"label": TRANSCRIPTS[int(row["case"]) - 1].label})


def main(port="18432"):
    os.chdir(Path(__file__).parent)
    write_cases()
    server = {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": "none"}
    # Half of the replies break a rule, so this run fails.
    subprocess.run(
        [sys.executable, "-m", "pytest", "--sop-record=missing", f"--sop-concurrency={len(TRANSCRIPTS)}"],
        env=os.environ | server,
        check=False,
    )
    SHEET.unlink(missing_ok=True)
    subprocess.run(CALIBRATE, check=True)
    fill_in_labels()
    subprocess.run(CALIBRATE, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
