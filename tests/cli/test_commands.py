from importlib.metadata import version

from support.project import MODEL, wrong_on


def test_list_shows_each_suite_and_names_a_broken_one(project):
    project.suite()
    project.suite("broken", toml="colour = 1")
    status, text = project.sopbench("list", ".", "refunds")
    assert status == 1
    assert text.splitlines()[1].split() == ["orders", "4", "1", "36", "50.0%", "orders"]
    assert text.splitlines()[2].split()[::5] == ["refunds", "bundled"]
    assert "colour: unknown key" in text


def test_show_prints_each_recordings_whole_transcript(project, server):
    project.suite("suites/orders")
    project.run(MODEL, "--sop-model=bedrock:claude-4-opus")
    server.script = wrong_on("A2")
    project.run("--sop-model=openai:gpt-4o")
    status, text = project.sopbench("show", "orders", "A2")
    assert status == 0
    assert text.count('get_order {"order_id":"A2"}') == text.count('{"amount": 500}') == 2
    assert "expected decision: escalate" in text
    only = project.sopbench("show", "suites/orders", "A2", "--model=openai:gpt-4o")[1]
    assert "deny" in only
    assert "get_order" not in only


def test_show_without_a_recording_runs_the_reference(project):
    project.suite()
    assert '{"amount": 50}' in project.sopbench("show", "orders", "A1")[1]
    assert project.sopbench("show", "orders", "A9") == (
        2,
        "sopbench: orders has no case A9. Its ids look like these: A1, A2, A3.\n",
    )


def test_prune_lists_first_and_keeps_what_is_in_use(project):
    project.suite()
    project.run(MODEL)
    project.suite(cases=2)
    project.edit("orders/sop.md", "Small", "Little")
    project.run(MODEL)
    foreign = project.write("orders/cassettes/other/tool/A9.json", "{}")
    before = project.stored()
    text = project.sopbench("prune")[1]
    assert project.stored() == before
    assert "Removed" in project.sopbench("prune", "--yes")[1]
    removed = before.keys() - project.stored().keys()
    assert sorted(path.name for path in removed if path.suffix == ".json") == ["A3.json", "A4.json"]
    assert all(str(path) in text for path in removed)
    assert [b"Small refunds" in data for data in project.stored().values()].count(True) == 0
    assert foreign.exists()
    project.edit("orders/sop.md", "Little", "Tiny")
    assert set(project.run(MODEL, "--sop-record=none").reasons.values()) == {"sop.md line 1 changed"}


def test_prune_removes_nothing_while_a_suite_is_broken(project):
    project.suite()
    project.run(MODEL)
    project.write("orders/cases.csv", "order_id,decision\n")
    before = project.stored()
    assert project.sopbench("prune", "--yes")[0] == 2
    assert project.stored() == before


def test_the_version_is_the_distributions(project):
    assert project.sopbench("--version") == (0, f"sopbench {version('pytest-sopbench')}\n")
