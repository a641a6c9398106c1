"""What holds for any gates, selection, shards, repeats and variants. Each seed is one made-up project."""

import random
from dataclasses import replace

import pytest
from support.runs import ROW, result, run_of

from pytest_sopbench.core.results import UNJUDGED, Run
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.shards import merge
from pytest_sopbench.gates.thresholds import Threshold
from pytest_sopbench.reports.baselines import write_if_accepted
from pytest_sopbench.reports.json_file import read_report, write_report
from pytest_sopbench.runner.selection import shard

SEEDS = range(400)
ROWS = [ROW, ROW._replace(variant="v"), ROW._replace(model="model-b"), ROW._replace(suite="exchanges")]


def draw_results(dice, rows, cases, trials, chance):
    found = []
    for row in rows:
        for case in range(cases):
            for trial in range(trials):
                status = "passed" if dice.random() < chance else dice.choice(["wrong", "incomplete"])
                fields = {"trial": trial, "replies_digest": str(dice.random()), "label_digest": "old"}
                found.append(result(f"C-{case:03}", status, **fields, **row._asdict()))
    return found


def draw_thresholds(dice):
    if dice.random() < 0.6:
        return []
    return [Threshold(dice.choice([0.5, 0.7, 0.9]), dice.choice([None, ROW.suite]), dice.random() < 0.5)]


def draw_project(dice):
    """A policy with some gate for every row, and a run."""
    rows = ROWS[: dice.randint(1, 4)]
    cases = dice.choice([3, 6, 12, 24])
    chance = dice.choice([0.5, 0.85, 0.97])
    old = draw_results(dice, rows[: dice.randint(1, 4)], cases, dice.choice([1, 1, 3]), chance)
    new = old
    if dice.random() < 0.8:
        new = draw_results(dice, rows, cases + dice.choice([-1, 0, 0, 1]), dice.choice([1, 1, 3]), chance)
    if dice.random() < 0.2:
        new = [replace(trial, label_digest="new") if trial.case < "C-002" else trial for trial in new]
    partial = dice.random() < 0.2
    has_baseline = dice.random() < 0.8
    policy = Policy(
        min_tsr=draw_thresholds(dice),
        min_ecr=draw_thresholds(dice),
        baseline=run_of(old) if has_baseline else None,
        baseline_configured=dice.random() < 0.3,
        margin=dice.choice([0.05, 0.3]),
        fail_inconclusive=dice.random() < 0.2,
        max_lost=dice.choice([None, None, 0, 2]),
    )
    own_gate = dice.choice([None, None, 0.6]) if has_baseline else 0.6
    # C-001 is in every run and is never listed, so that some miss is left for a gate to fail on.
    listed = dice.choice([{}, {}, {"C-000": "why"}, {"C-000": "why", "C-002": "why"}])
    plan = {"partial": partial, "min_tsr": own_gate, dice.choice(["known_failures", "flaky"]): listed}
    return policy, run_of(new, plan=plan)


def fails(policy, run):
    return bool(policy.judge(run).failures or policy.uncovered(run))


def with_status(run, trial, status):
    results = tuple(replace(trial, status=status) if other is trial else other for other in run.results)
    return replace(run, results=results)


def with_skip(run, trial):
    plan = run.rows[trial.row]
    plan = replace(
        plan,
        planned=plan.planned - 1,
        partial=True,
        skipped=tuple(sorted((*plan.skipped, trial.case))),
        only_skips=not plan.deselected,
    )
    results = tuple(other for other in run.results if other is not trial)
    return replace(run, results=results, rows={**run.rows, trial.row: plan})


def first_failure(dice, policy, run):
    """The run with misses added until it just fails, which is where a further change could undo that."""
    while not fails(policy, run):
        passes = [trial for trial in run.results if trial.status == "passed"]
        assert passes, "the gates pass a run that misses every case"
        run = with_status(run, dice.choice(passes), "wrong")
    return run


def test_no_further_miss_skip_or_error_turns_a_failure_into_a_pass():
    for seed in SEEDS[:150]:
        dice = random.Random(seed)
        policy, run = draw_project(dice)
        run = first_failure(dice, policy, run)
        passes = [trial for trial in run.results if trial.status == "passed"]
        misses = [trial for trial in run.results if trial.status != "passed"]
        for trial in dice.sample(passes, min(len(passes), 3)):
            assert fails(policy, with_status(run, trial, dice.choice(["wrong", "incomplete"]))), seed
            assert fails(policy, with_skip(run, trial)), seed
        for trial in dice.sample(misses, min(len(misses), 3)):
            assert fails(policy, with_status(run, trial, dice.choice(UNJUDGED))), seed
            assert fails(policy, with_skip(run, trial)), seed


def test_a_list_changes_no_rate_and_forgives_only_its_own_ordinary_misses():
    for seed in SEEDS[:60]:
        dice = random.Random(seed)
        policy, run = draw_project(dice)
        rows = {row: replace(plan, known_failures={}, flaky={}) for row, plan in run.rows.items()}
        unlisted = replace(run, rows=rows)
        with_list, without = policy.judge(run), policy.judge(unlisted)
        assert with_list.gates == without.gates, seed
        assert [row.p_value for row in with_list.comparisons] == [row.p_value for row in without.comparisons]
        others = [miss for miss in policy.uncovered(unlisted) if not run.rows[miss.row].lists(miss.case)]
        assert policy.uncovered(run) == others, seed
        first = run.results[0]
        assert fails(policy, with_status(run, first, dice.choice(UNJUDGED))), seed
        critical = replace(first, status="wrong", critical=True)
        assert fails(policy, replace(run, results=(critical, *run.results[1:]))), seed


def test_an_accepted_run_fails_exactly_when_its_replay_would(tmp_path):
    accepted = 0
    for seed in SEEDS[:40]:
        policy, run = draw_project(random.Random(seed))
        path = tmp_path / f"{seed}.json"
        accepting = replace(policy, accepting=True)
        decided = write_if_accepted(accepting, accepting.judge(run), path)
        assert path.exists() == bool(decided.accepted), seed
        if decided.accepted:
            accepted += 1
            assert fails(replace(policy, baseline=read_report(path)), run) == bool(decided.failures), seed
        else:
            assert decided.failures, seed
    assert 10 < accepted < 40


def shards_of(run, skipped, count):
    keys = [(trial.suite, trial.case) for trial in run.results]
    for number in range(1, count + 1):
        own = shard(keys, number, count)
        results = tuple(trial for trial in run.results if (trial.suite, trial.case) in own)
        rows = {}
        for row, plan in run.rows.items():
            rows[row] = replace(plan, planned=sum(trial.row == row for trial in results))
        part = Run(results, rows, shard=(number, count), whole_project=run.whole_project)
        yield with_skip(part, skipped) if skipped in results else part


@pytest.mark.parametrize(("seeds", "through_files"), [(SEEDS[:120], False), (SEEDS[120:126], True)])
def test_merged_shards_get_the_verdict_of_the_whole_run(seeds, through_files, tmp_path):
    for seed in seeds:
        dice = random.Random(seed)
        policy, run = draw_project(dice)
        run = replace(run, whole_project=dice.random() < 0.5)
        skipped = dice.choice(run.results) if dice.random() < 0.4 else None
        shards = []
        for part in shards_of(run, skipped, dice.randint(1, 4)):
            judged = replace(policy, sharded=True).judge(part)
            if through_files:
                write_report(judged, tmp_path / "shard.json")
                judged = read_report(tmp_path / "shard.json")
            shards.append(judged)
        whole = with_skip(run, skipped) if skipped else run
        merged = merge(shards)
        assert policy.judge(merged).failures == policy.judge(whole).failures, seed
        assert policy.judge(merged).comparisons == policy.judge(whole).comparisons, seed
        assert fails(policy, merged) == fails(policy, whole), seed
