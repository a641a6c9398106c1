import json
import shutil

import pytest
from support.loopback import COOKIE, KEY, ORGANISATION, Fault, Reply
from support.project import MODEL, careful, order_of, unless, wrong_on

NONE = "--sop-record=none"
MODELS = ["claude-4-opus", "bedrock:claude-4-opus", "openai:gpt-4o"]


@pytest.mark.parametrize("model", MODELS)
def test_records_once_and_replays_with_no_key(project, server, model):
    project.suite()
    server.script = wrong_on("A2")
    live = project.run(f"--sop-model={model}")
    assert (live.calls, server.refused) == (7, [])
    assert live.statuses == {"A1": "passed", "A2": "wrong", "A3": "passed", "A4": "passed"}
    stored = project.stored()
    project.without_keys()
    for mode in ("none", "missing"):
        replayed = project.run(f"--sop-model={model}", f"--sop-record={mode}")
        assert (replayed.calls, replayed.report) == (0, live.report)
        assert "replayed 4 of 4" in replayed.text
    assert project.stored() == stored
    assert live.report["summary"][0]["cost"] > 0
    assert not any(
        secret.encode() in data for data in stored.values() for secret in (KEY, COOKIE, ORGANISATION)
    )


def test_ci_never_calls_out(project, monkeypatch):
    project.suite()
    monkeypatch.setenv("CI", "true")
    result = project.run(MODEL, "--sop-min-tsr=0")
    assert (result.ret, result.calls, set(result.statuses.values())) == (1, 0, {"stale"})
    assert result.report["summary"][0]["tsr"] is None


def test_replay_imports_nothing_heavy(project):
    project.suite()
    project.run(MODEL)
    project.write(
        "conftest.py",
        """
        import sys
        def pytest_unconfigure():
            heavy = {"anthropic", "boto3", "openai", "vcr", "pydantic", "jsonschema", "genai_prices"}
            print("imported:", sorted(heavy & set(sys.modules)))
        """,
    )
    assert "imported: []" in project.run(MODEL, NONE, subprocess=True).text
    assert "imported: []" in project.run(subprocess=True).text


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("file", "old", "new", "cause", "detail"),
    [
        (
            "sop.md",
            "100 or less",
            "90 or less",
            "sop.md line 6 changed",
            "+ 2. Approve an amount of 90 or less.",
        ),
        ("sop.md", "\n3. Escalate any larger amount.", "", "sop.md line 7 changed", "- 3. Escalate"),
        ("tools.py", '["amount"])}', '["amount"]) + 1}', "the result of get_order changed in amount", "+ 51"),
        ("tools.py", "Look up an", "Find an", "the spec of the tool get_order changed", "+ Find an order."),
        ("suite.toml", '["order_id"]', '["order_id", "amount"]', "the input amount changed", "+ amount: 50"),
    ],
)
def test_stale_is_explained_once(project, model, file, old, new, cause, detail):
    project.suite(cases=3)
    project.run(f"--sop-model={model}")
    project.edit(f"orders/{file}", old, new)
    result = project.run(f"--sop-model={model}", NONE)
    assert (result.ret, result.calls, set(result.reasons.values())) == (1, 0, {cause})
    assert result.text.count(cause) == 1
    assert f"3 stale: {cause}" in result.text
    assert detail in result.text
    assert f"--sop-model={model} --sop-record=missing" in result.text


def test_a_changed_parameter_or_model_is_stale(project):
    project.suite(cases=1)
    project.run(MODEL)
    assert project.run(MODEL, NONE, "--sop-temperature=0").reasons == {
        "A1": "the parameter temperature changed"
    }
    assert project.run("--sop-model=claude-opus-4-8", NONE).statuses == {"A1": "stale"}


def test_pays_only_from_the_first_changed_request(project):
    project.suite()
    project.run(MODEL)
    before = project.stored()
    project.edit("orders/cases.csv", "A3,50", "A3,60")
    result = project.run(MODEL)
    assert (result.ret, result.calls) == (0, 1)
    assert [path.name for path, data in project.stored().items() if before.get(path) != data] == ["A3.json"]


def test_all_records_afresh_and_off_stores_nothing(project, server):
    project.suite(cases=2)
    assert (project.run(MODEL, "--sop-record=off").calls, project.stored()) == (4, {})
    project.run(MODEL)
    server.script = wrong_on("A1")
    assert project.run(MODEL, "--sop-record=all").calls == 3
    assert project.run(MODEL, NONE).statuses == {"A1": "wrong", "A2": "passed"}


def test_a_failed_rerecord_leaves_the_old_recording(project, server):
    project.suite(cases=2)
    project.run(MODEL)
    before = project.stored()
    server.script = lambda request: Fault(500) if request.results else careful(request)
    assert set(project.run(MODEL, "--sop-record=all").statuses.values()) == {"error"}
    assert {path: data for path, data in project.stored().items() if path.suffix != ".unfinished"} == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:300],
        lambda text: f"<<<<<<< HEAD\n{text}",
        lambda text: "[]",
        lambda text: text.replace("stop_reason", "x"),
        lambda text: text.replace('"format":1', '"format":99'),
    ],
)
def test_a_damaged_cassette_affects_its_case_alone(project, damage):
    project.suite(cases=2)
    project.run(MODEL)
    path = project.cassettes()[0]
    path.write_text(damage(path.read_text()))
    result = project.run(MODEL)
    assert (result.calls, result.statuses) == (0, {"A1": "error", "A2": "passed"})
    assert str(path) in result.text
    assert "Traceback" not in result.text


def test_line_ends_and_the_suites_place_do_not_matter(project):
    project.suite()
    project.run(MODEL)
    moved = shutil.move(project.path / "orders", project.path / "moved")
    for path in filter(lambda each: each.is_file(), moved.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert project.run(MODEL, NONE).ret == 0
    project.edit("moved/sop.md", "100", "90")
    assert set(project.run(MODEL, NONE).reasons.values()) == {"sop.md line 6 changed"}


def test_awkward_ids_get_safe_distinct_files(project):
    ids = ["a/b", "a_b", "..", "../../x", "订单一", "订单二", "abc", "ABC", "CON", "x" * 300, "v1.2", "a b"]
    project.suite(cases=ids)
    project.run(MODEL)
    files = project.cassettes()
    assert len({path.name.lower() for path in files}) == len(ids)
    assert len({path.parent for path in files}) == 1
    assert {"a_b.json", "v1.2.json"} <= {path.name for path in files}
    assert all(path.name.isascii() and len(path.name) < 100 for path in files)
    assert project.run(MODEL, NONE).statuses == dict.fromkeys(ids, "passed")


def test_a_case_keeps_its_recording_when_a_twin_in_other_letters_arrives(project):
    project.suite(cases=["abc"])
    project.run(MODEL)
    project.suite(cases=["abc", "ABC"])
    assert project.run(MODEL).calls == 2
    assert project.run(MODEL, NONE).ret == 0


def test_long_text_is_stored_once(project):
    project.suite(cases=6)
    project.write("orders/sop.md", "A sentence of the procedure.\n" * 400)
    project.run(MODEL)
    stored = project.stored()
    assert sum(b"A sentence of" in data for data in stored.values()) == 1
    assert max(path.stat().st_size for path in project.cassettes()) < 3000


def test_each_trial_is_recorded_apart(project, server):
    project.suite(cases=1)
    answers = iter(["approve", "deny", "approve"])
    server.script = lambda request: f"<decision>{next(answers)}</decision>"
    project.run(MODEL, "--sop-repeat=3")
    replayed = project.run(MODEL, "--sop-repeat=3", NONE)
    assert [each["status"] for each in replayed.report["results"]] == ["passed", "wrong", "passed"]


def test_a_volatile_tool_runs_but_the_agent_gets_the_recorded_result(project):
    project.suite(cases=1)
    project.edit("orders/tools.py", "@tool", "import uuid, pathlib\n@tool(volatile=True)")
    project.edit(
        "orders/tools.py",
        "    return {",
        '    pathlib.Path("ran").touch()\n    return {"ref": uuid.uuid4(), ',
    )
    project.run(MODEL)
    (project.path / "ran").unlink()
    assert project.run(MODEL, NONE).statuses == {"A1": "passed"}
    assert (project.path / "ran").exists()


@pytest.mark.parametrize("model", MODELS)
def test_an_overflow_replays_as_the_same_incomplete(project, server, model):
    project.suite(cases=2)
    server.script = unless(["A1"], Fault.overflow())
    live = project.run(f"--sop-model={model}")
    assert live.statuses == {"A1": "incomplete", "A2": "passed"}
    assert project.run(f"--sop-model={model}", NONE).report == live.report
    project.edit("orders/sop.md", "100", "90")
    assert project.run(f"--sop-model={model}", NONE).statuses["A1"] == "stale"


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_hanging_tool_ends_its_case_alone_also_in_replay(project, concurrency):
    project.suite(cases=2)
    project.edit(
        "orders/tools.py",
        "    return {",
        '    __import__("time").sleep(30 * (order_id == "A1"))\n    return {',
    )
    (project.path / "orders/reference.py").unlink()
    live = project.run(MODEL, "--sop-timeout=1.5", f"--sop-concurrency={concurrency}")
    assert live.statuses == {"A1": "incomplete", "A2": "passed"}
    assert project.run(MODEL, NONE).report == live.report


def test_masks_hide_volatile_text_from_matching(project):
    project.suite(cases=1)
    project.edit("orders/sop.md", "# Small", "Today is 2031-01-01.\n# Small")
    mask = r"--sop-mask=\d{4}-\d\d-\d\d"
    project.run(MODEL, mask)
    project.edit("orders/sop.md", "2031-01-01", "2031-02-02")
    assert project.run(MODEL, mask, NONE).statuses == {"A1": "passed"}
    project.edit("orders/sop.md", "100", "90")
    assert project.run(MODEL, mask, NONE).statuses == {"A1": "stale"}


def test_redacted_text_is_not_stored_and_still_replays(project, server):
    project.suite(cases=1)
    project.write("orders/suite.toml", 'id = "case"\ninputs = ["order_id"]\noutputs = ["decision"]')
    project.write("orders/cases.csv", "case,order_id,amount,decision\nfirst,123-45-6789,50,approve\n")
    redact = r"--sop-redact=\d{3}-\d\d-\d{4}"
    live = project.run(MODEL, redact)
    assert order_of(server.requests[0]) == "123-45-6789"
    assert live.statuses == project.run(MODEL, redact, NONE).statuses == {"first": "passed"}
    assert not any(b"123-45" in data for data in project.stored().values())
    assert "123-45" not in json.dumps(live.report)


def test_a_key_that_the_model_or_an_error_echoes_goes_nowhere(project, server):
    project.suite(cases=2)
    server.script = lambda request: (
        Reply(f"<decision>{KEY}</decision>") if order_of(request) == "A1" else Fault(400, f"bad {KEY}")
    )
    result = project.run(MODEL, "--sop-markdown=out.md", "--junitxml=out.xml")
    assert result.statuses == {"A1": "wrong", "A2": "error"}
    assert KEY not in result.text
    assert not any(KEY.encode() in path.read_bytes() for path in project.path.rglob("*") if path.is_file())


def test_stock_vcrpy_replays_a_cassette_through_the_real_sdk(project, server):
    import anthropic
    import vcr

    from pytest_sopbench import before_record_request

    project.suite(cases=1)
    project.run(MODEL)
    first, calls = server.requests[0].body, len(server.requests)
    recorder = vcr.VCR(serializer="json", record_mode="none", before_record_request=before_record_request)
    with recorder.use_cassette(str(project.cassettes()[0])):
        client = anthropic.Anthropic(max_retries=0)
        with pytest.raises(anthropic.APIConnectionError):
            client.messages.create(**{**first, "system": "another"})
        assert client.messages.create(**first).content[-1].input == {"order_id": "A1"}
    assert len(server.requests) == calls
