"""What the speed benchmarks share: environments, timed processes and the table of ratios."""

import argparse
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENTS = ROOT / ".venv-benchmarks"
# A measured process inherits nothing else: no key, endpoint, proxy, CI flag, or Python or pytest setting.
INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR")
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "OTEL_SDK_DISABLED": "true", "LOGFIRE_SEND_TO_LOGFIRE": "false"}


def options(description, cases):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", type=positive, default=cases, help="default %(default)s")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep environments and recordings here")
    return parser


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


@contextmanager
def folders(keep):
    """The folder for environments, which stays, and the one for recordings, which stays if it is named."""
    if keep:
        yield keep.resolve(), keep.resolve()
    else:
        with tempfile.TemporaryDirectory() as work:
            yield ENVIRONMENTS, Path(work)


def say(text):
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Environment:
    """A virtual environment, and the variables that go with it."""

    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def python(self):
        return self.folder / "bin" / "python"

    def pip_install(self, *arguments):
        pip = [self.python, "-m", "pip", "--disable-pip-version-check", "install", "--quiet"]
        done = subprocess.run([*pip, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{done.stderr[-4000:]}\npip could not install into {self.folder}.")

    def versions(self, *names):
        found = (next(self.folder.glob(f"lib/*/*/{name.replace('-', '_')}-*.dist-info")) for name in names)
        return ", ".join(each.stem.replace("-", " ").replace("_", "-") for each in found)


def install(folder, *requirements):
    """An environment that holds these packages and what they need. It is reused while the list is equal."""
    environment, receipt, wanted = Environment(folder), folder / "requirements.txt", "\n".join(requirements)
    if not receipt.exists() or receipt.read_text() != wanted:
        say(f"installing {folder.name}")
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        environment.pip_install(*requirements)
        receipt.write_text(wanted)
    return environment


def install_project(home):
    """One environment without and with this checkout, which is built anew so that edits are measured."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = *project["dependencies"], *project["optional-dependencies"]["openai"]
    without, target = install(home / "dependencies", *requirements), home / "project"
    say("building pytest-sopbench")
    shutil.rmtree(target, ignore_errors=True)
    without.pip_install("--no-deps", "--target", target, ROOT)
    return without, Environment(without.folder, {"PYTHONPATH": str(target)})


@dataclass(frozen=True)
class Cost:
    """Seconds of CPU and of wall time, and peak memory, of a whole process."""

    cpu: float
    wall: float
    megabytes: float


@dataclass(frozen=True)
class Command:
    """A Python process, with the pattern of its last line and the exit status that show it did the job."""

    environment: Environment
    folder: Path
    arguments: tuple[str, ...]
    prints: str
    status: int = 0

    def run(self, variables):
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        variables = inherited | NO_TELEMETRY | self.environment.variables | variables
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
            start = time.perf_counter()
            process = subprocess.Popen(
                [self.environment.python, *self.arguments],
                cwd=self.folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            self._check(process.returncode, output.read())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(usage.ru_utime + usage.ru_stime, wall, peak / 1e6)

    def _check(self, status, output):
        if status != self.status or not re.match(self.prints, output.strip().rpartition("\n")[2]):
            raise SystemExit(
                f"{output[-4000:]}\n`python {' '.join(self.arguments)}` in {self.folder} should end with "
                f"{self.prints!r} and status {self.status}. It ended as above, with status {status}."
            )


def pytest_command(environment, folder, arguments, outcome, status=0):
    """``outcome`` is the whole of pytest's count, such as ``3 passed``, less any warnings."""
    (folder / "pytest.ini").write_text("[pytest]\n")
    prints = rf"{outcome}(, \d+ warnings?)? in "
    return Command(environment, folder, ("-m", "pytest", "-q", *arguments), prints, status)


def interleaved(run, commands, repeats):
    """Run each named command ``repeats`` times, in turn, and return the median cost of each."""
    costs = {name: [] for name in commands}
    for repeat in range(repeats):
        for name in reversed(commands) if repeat % 2 else commands:
            costs[name].append(run(commands[name]))
    return {name: median(each) for name, each in costs.items()}


def median(costs):
    cpu, wall = (statistics.median(getattr(cost, name) for cost in costs) for name in ("cpu", "wall"))
    return Cost(cpu, wall, max(cost.megabytes for cost in costs))


@dataclass(frozen=True)
class Row:
    """A line of the table. ``met`` is None where there is no target."""

    measure: str
    cpu: str
    wall: str = ""
    target: str = ""
    met: bool | None = None


def ratio(measure, top, bottom, target="", holds=None):
    """A row of two costs. ``holds`` takes the ratios of CPU and of wall time."""
    pairs = (top.cpu, bottom.cpu), (top.wall, bottom.wall)
    cells = (f"{a:.2f} / {b:.2f} s = {a / b:.{3 if a / b < 1.1 else 2}f}" for a, b in pairs)
    return Row(measure, *cells, target, holds(*(a / b for a, b in pairs)) if holds else None)


def report(rows, *notes, source="The model's replies are scripted and served on 127.0.0.1."):
    """Print a Markdown table, and return 1 if a target is missed."""
    verdicts = {True: "met", False: "MISSED", None: ""}
    lines = [("Measure", "CPU", "Wall", "Target", "Result")]
    lines += [(row.measure, row.cpu, row.wall, row.target, verdicts[row.met]) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    machine = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    print("", source, *notes, sep="\n")
    print(f"{machine}, {os.cpu_count()} cores, load average {os.getloadavg()[1]:.1f} over 5 minutes.")
    return int(any(row.met is False for row in rows))
