"""Every replay target, beside Inspect AI and pydantic-evals: ``python benchmarks/peers.py``.

Each tool is installed from PyPI into an environment of its own, records the job of ``replay.py`` through the
OpenAI API, and replays it. The peers' set-ups are in ``job/``. Every figure is of one whole process with
bytecode cached. Each run's outcomes are checked, and so is that it sent no request.
"""

import hashlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import harness
import replay
from harness import Command, Row, interleaved, pytest_command, ratio, say
from refund_job import JOB, ScriptedProvider, bytes_in, copy_files, write_cases, write_suite

INSPECT, EVALS = "Inspect AI", "pydantic-evals"
PEERS = {
    "inspect": ("inspect-ai", "openai"),
    "pydantic-evals": ("pydantic-evals", "pytest-recording", "vcrpy", "openai"),
    "pytest-recording": ("pytest-recording", "vcrpy", "anthropic"),
}
# An agent's own client is slow under any tool, so it gets one case in this many.
OWN_CLIENT_SHARE = 5
# vcrpy's quickest matcher of bodies compares bytes. Its usual one parses them.
QUICKEST, USUAL = "raw_body", "body"


@dataclass(frozen=True)
class SetUp:
    """The job in one tool."""

    record: Command
    replay: Command


def with_variables(environment, **variables):
    return replace(environment, variables=environment.variables | variables)


def inspect_set_up(environment, folder, cases):
    write_cases(folder, cases)
    copy_files(folder, "desk.py", "inspect_eval.py")
    places = {"INSPECT_CACHE_DIR": str(folder / "cassettes"), "XDG_DATA_HOME": str(folder / "data")}
    command = Command(with_variables(environment, **places), folder, ("inspect_eval.py",), f"{cases} passed")
    return SetUp(command, command)


def vcr_set_up(environment, folder, cases, tests, *more_files):
    write_cases(folder, cases)
    copy_files(folder, "desk.py", tests, *more_files)
    shutil.copy2(JOB / "vcr_conftest.py", folder / "conftest.py")
    environment = with_variables(environment, BODY_MATCHER=QUICKEST)
    commands = (
        pytest_command(environment, folder, [tests, f"--record-mode={mode}"], f"{cases} passed")
        for mode in ("once", "none")
    )
    return SetUp(*commands)


def with_usual_matcher(command):
    return replace(command, environment=with_variables(command.environment, BODY_MATCHER=USUAL))


def with_no_recorder(command):
    copy_files(command.folder, "own_agent_unmatched.py")
    return replace(command, arguments=("-m", "pytest", "-q", "-p", "no:recording", "own_agent_unmatched.py"))


def our_set_up(environment, folder, cases, selection):
    write_suite(folder, cases)
    copy_files(folder, "desk.py", "own_agent.py")
    commands = (
        pytest_command(environment, folder, ["refunds", selection, f"--sop-record={mode}"], f"{cases} passed")
        for mode in ("missing", "none")
    )
    return SetUp(*commands)


def install_all(home):
    with ThreadPoolExecutor(2) as pool:
        peers = {name: pool.submit(harness.install, home / name, *needs) for name, needs in PEERS.items()}
        project = pool.submit(harness.install_project, home)
    return {name: peer.result() for name, peer in peers.items()}, *project.result()


def set_ups(peers, ours, work, args):
    """Three contests, each with its set-ups by name."""
    job = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(JOB.glob("*.py"))))
    work /= f"peers-{job.hexdigest()[:8]}"
    full, cold = (
        {
            INSPECT: inspect_set_up(peers["inspect"], work / f"inspect-{cases}", cases),
            EVALS: vcr_set_up(peers["pydantic-evals"], work / f"evals-{cases}", cases, "evals_cases.py"),
        }
        for cases in (args.cases, 1)
    )
    cold["ours"] = our_set_up(ours, work / "sopbench-1", 1, replay.MODEL)
    few, files = own_client_cases(args), ("own_agent_cases.py", "own_agent.py")
    own = {
        "ours": our_set_up(ours, work / f"own-sopbench-{few}", few, "--sop-agent=own_agent:agent"),
        "theirs": vcr_set_up(peers["pytest-recording"], work / f"own-vcr-{few}", few, *files),
    }
    return full, cold, own


def own_client_cases(args):
    return max(1, args.cases // OWN_CLIENT_SHARE)


def record_once(provider, set_up):
    receipt = set_up.record.folder / "recorded"
    if not receipt.exists():
        say(f"recording {receipt.parent.name}")
        provider.serve(set_up.record)
        receipt.touch()


def record_all(provider, ours, work, cases, full, *small):
    """Record two at a time. The small set-ups always run, which also caches each tool's bytecode."""
    jobs = [partial(record_once, provider, each) for each in full.values()]
    jobs.append(partial(replay.record, provider, ours, work, cases))
    jobs += [partial(provider.serve, each.record) for contest in small for each in contest.values()]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda job: job(), jobs))


def replays(contest):
    return {name: each.replay for name, each in contest.items()}


def against_peers(measure, peers, ours, factor):
    """A row for each peer. Beating both is beating the faster one, whether by CPU or by wall time."""
    return [
        ratio(f"{measure}: {name} / ours", cost, ours, f"at least {factor}", lambda *r: min(r) >= factor)
        for name, cost in peers.items()
    ]


def full_rows(provider, full, costs, cases):
    say(f"replaying {cases:,} cases in the peers")
    peers, measure = interleaved(provider.replay, replays(full), 1), f"{cases:,} cases"
    usual = provider.replay(with_usual_matcher(full[EVALS].replay))
    faster = min(peers.values(), key=lambda cost: cost.cpu)
    return [
        *against_peers(measure, peers, costs["passing"], 30),
        ratio(f"{measure}: {EVALS}, matcher {USUAL} / ours", usual, costs["passing"]),
        ratio(f"{measure}: the faster peer / empty tests", faster, costs["empty"]),
    ]


def cold_rows(provider, cold, repeats):
    say("replaying one case from a cold start")
    starts = interleaved(provider.replay, replays(cold), repeats)
    ours = starts.pop("ours")
    return against_peers("One case", starts, ours, 4)


def own_client_rows(provider, own, args):
    say("replaying the agent with its own client")
    theirs = own["theirs"].replay
    commands = replays(own) | {"usual": with_usual_matcher(theirs), "least": with_no_recorder(theirs)}
    costs = interleaved(provider.replay, commands, args.repeats)
    measure = f"Own client, {own_client_cases(args):,} cases"
    return [
        *against_peers(measure, {"pytest-recording": costs["theirs"]}, costs["ours"], 3),
        ratio(f"{measure}: pytest-recording, matcher {USUAL} / ours", costs["usual"], costs["ours"]),
        ratio(f"{measure}: pytest-recording / no recorder", costs["theirs"], costs["least"]),
    ]


def main():
    args = replay.parse_arguments(harness.options(__doc__, cases=2000))
    with harness.folders(args.keep) as (home, work), ScriptedProvider() as provider:
        peers, without, ours = install_all(home)
        full, cold, own = set_ups(peers, ours, work, args)
        work /= f"sopbench-{args.cases}"
        record_all(provider, ours, work, args.cases, full, cold, own)
        costs, rows = replay.replay_rows(provider, without, ours, work, args.cases, args.repeats)
        rows[:0] = full_rows(provider, full, costs, args.cases)
        rows += cold_rows(provider, cold, args.repeats) + own_client_rows(provider, own, args)
        rows += replay.unrelated_rows(provider, without, ours, home, work, args.repeats)
        for name, each in full.items():
            size = bytes_in(each.replay.folder / "cassettes") / args.cases
            rows.append(Row(f"Recording size in {name}", f"{size:,.0f} bytes a case"))
    return harness.report(
        rows,
        f"Medians of {args.repeats} runs; the largest suite and the peers' full replays ran once.",
        f"The peers' vcrpy matches on {QUICKEST}, unless a row says otherwise.",
        *(f"Environment {name}: {peers[name].versions(*needs)}." for name, needs in PEERS.items()),
    )


if __name__ == "__main__":
    sys.exit(main())
