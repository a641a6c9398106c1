"""Secrets by their kind. Every key here is made up, and put together from pieces."""

import json
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import pytest
from support.loopback import Reply
from support.own_agents import AGENT, NONE, hello, write_agent
from support.project import MODEL

from pytest_sopbench.llm.http import from_http
from pytest_sopbench.llm.key_shapes import OTHER_KEYS, PROVIDER_KEYS, holds_a_key
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.llm.response import Response

SECRET = "open/sesame+4711"
CARD = 4111111111111111
CARDS = r"\b\d{16}\b"
FORM = {"content-type": "application/x-www-form-urlencoded"}
JWT = ".".join(["eyJ" + "a" * 17, "eyJ" + "b" * 30, "c" * 43])
KEYS = [
    "ghp_" + "a1" * 18,
    "github_pat_" + "a1" * 11 + "_" + "b" * 59,
    "glpat-" + "a1" * 10,
    "xoxb-" + "1" * 12 + "-" + "2" * 13 + "-" + "a" * 24,
    "sk_live_" + "a1" * 12,
    "SG." + "a" * 22 + "." + "b" * 43,
    "npm_" + "a1" * 18,
    "hf_" + "a" * 34,
    "gsk_" + "a1" * 26,
    "sk-" + "a1" * 20,
    "AKIA" + "A1" * 8,
    JWT,
    "-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----".format("PRIVATE KEY", "a" * 64),
]


def service(body=None, path="/login", headers=None):
    return from_http("POST", f"https://shop.invalid{path}", headers or {}, body)[0]


def model(*texts):
    return service(hello(" ".join(texts)), "/v1/messages")


def call(arguments):
    use = {"type": "tool_use", "id": "toolu_1", "name": "pay", "input": arguments}
    return {"content": [use], "usage": {"output_tokens": 1234}}


@pytest.mark.parametrize(
    "sent",
    [
        service({"user": "ann", "passwd": SECRET}),
        service({"variables": {"input": [{"userPassword": SECRET}]}}),
        service({"App-Secret": SECRET}),
        service(f"user%5Bpwd%5D={quote(SECRET, safe='')}", headers=FORM),
        service(f"<a:Login><a:Password kind='text'>{SECRET}</a:Password></a:Login>"),
        service(path=f"/login?passwd={quote(SECRET, safe='')}"),
        service(path="/v1/token/open-sesame-4711-0815/orders"),
        service({"pass": "sesame"}),
    ],
)
def test_what_signs_in_is_not_stored_and_old_recordings_still_match(sent):
    masked = Redactor().masked(sent)
    assert "sesame" not in f"{masked.uri} {masked.body}"
    assert masked.former_digest == sent.digest


def test_another_password_matches_and_another_user_does_not():
    def digest(user, password):
        return Redactor().masked(service({"user": user, "passwd": password})).digest

    assert digest("ann", SECRET) == digest("ann", "unset")
    assert digest("ann", SECRET) != digest("bob", SECRET)


@pytest.mark.parametrize(
    "answer",
    [
        {"accessToken": SECRET},
        {"data": {"access_token": SECRET}},
        [{"AuthenticationResult": {"IdToken": SECRET}}],
        {"session-token": {"value": SECRET}},
        f"scope=all&access_token={quote(SECRET, safe='')}",
        f"<Credentials><SecretAccessKey>{SECRET}</SecretAccessKey></Credentials>",
    ],
)
def test_a_token_that_a_service_gives_is_not_stored(answer):
    redactor = Redactor()
    assert "sesame" not in json.dumps(redactor.conceal(answer, service()))
    assert redactor.scrub(f"sent {SECRET}") == "sent [redacted]"


def test_data_with_a_like_name_is_kept():
    answer = {"data": {"nextPageToken": SECRET, "paymentToken": SECRET, "key": SECRET, "token": "USDC"}}
    assert Redactor().conceal(answer, service()) == answer


@pytest.mark.parametrize(
    "use",
    [
        lambda token: service(path=f"/s/{quote(token, safe='')}/orders"),
        lambda token: service(path=f"/s/{token}", headers={"authorization": f"Bearer {token}"}),
        lambda token: service(path=f"/orders?s={quote(token, safe='')}"),
        lambda token: service({"s": token}),
        lambda token: model("The session is", token),
    ],
)
def test_a_token_that_is_sent_on_matches_its_stand_in(use):
    live, upgraded = Redactor(), Redactor()
    stand_in = live.conceal({"accessToken": SECRET}, service())["accessToken"]
    upgraded.learn_tokens(Response(json.dumps({"accessToken": SECRET})))
    recorded = live.masked(use(SECRET))
    assert "sesame" not in f"{recorded.uri} {recorded.body}"
    assert Redactor().masked(use(stand_in)).digest == recorded.digest
    assert upgraded.masked(use(SECRET)).digest == recorded.digest


def test_a_token_that_the_model_copies_reaches_the_tool():
    live = Redactor()
    live.conceal({"accessToken": SECRET}, service())
    stored = live.conceal(call({"session": SECRET}), model(SECRET))
    assert "sesame" not in json.dumps(stored)
    assert live.reveal(stored, model(SECRET)) == call({"session": SECRET})
    assert Redactor().reveal(stored, model("[redacted]")) == call({"session": "[redacted]"})


def test_a_token_from_a_volatile_tool_is_the_new_one_in_replay():
    live, replay, fresh = Redactor(), Redactor(), JWT + "2"
    stored = live.conceal_result(f"session {JWT}")
    assert "eyJ" not in stored
    assert replay.reveal_result(stored, f"session {fresh}") == f"session {fresh}"
    assert replay.masked(model(fresh)).digest == live.masked(model(JWT)).digest


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_a_well_known_key_is_not_stored_and_comes_back_from_the_request(key):
    redactor, request = Redactor(), model("Use", key)
    stored = redactor.conceal(call({"note": f"with\n{key}"}), request)
    assert stored == call({"note": "with\n[redacted-1]"})
    assert redactor.reveal(stored, request) == call({"note": f"with\n{key}"})
    assert redactor.masked(request).digest == request.digest
    assert redactor.scrub_data({"reason": f"with\n{key}"}) == {"reason": "with\n[redacted]"}


@pytest.mark.parametrize("text", ["AC" + "0f" * 16, "APPROVED1234", "task_live_chat", "risk-" + "a" * 30])
def test_an_ordinary_id_is_no_key(text):
    assert Redactor().scrub(text) == text


def test_a_placeholder_of_release_0_1_0_keeps_its_value():
    request = model(KEYS[0], str(CARD))
    assert Redactor(redactions=[CARDS]).reveal("[redacted-1]", request) == str(CARD)


@pytest.mark.parametrize("arguments", [{"card": CARD}, {"cards": [[CARD]]}, {str(CARD): 5}])
def test_a_match_in_a_number_or_a_key_is_not_stored_and_comes_back(arguments):
    redactor, request = Redactor(redactions=[CARDS]), model("Card", str(CARD))
    stored = redactor.conceal(call(arguments), request)
    assert "4111" not in json.dumps(stored)
    assert redactor.reveal(stored, request) == call(arguments)


def test_a_number_is_left_out_of_the_digest_and_old_recordings_still_match():
    def sent(card):
        return service({**hello(), "messages": [call({"card": card})]}, "/v1/messages")

    redactor = Redactor(redactions=[CARDS])
    assert redactor.masked(sent(CARD)).digest == redactor.masked(sent(CARD + 1)).digest
    assert redactor.masked(sent(CARD)).former_digest == sent(CARD).digest


def test_the_numbers_of_an_api_are_never_redacted():
    redactor = Redactor(redactions=[r"\b\d{3,4}\b"])
    assert redactor.conceal(call({}), model()) == call({})
    assert redactor.masked(model()).body["max_tokens"] == 100


def test_two_redacted_keys_stay_two():
    scrubbed = Redactor(redactions=[CARDS]).scrub_data({"arguments": {str(CARD): 1, str(CARD + 1): 2}})
    assert list(scrubbed["arguments"].values()) == [1, 2]


def test_a_card_number_is_in_no_recording_or_report(project, server):
    project.suite()
    project.write("orders/suite.toml", 'id = "id"\ninputs = ["card"]\noutputs = ["paid"]\ntags = ["card"]')
    project.write("orders/cases.csv", f"id,card,paid\nA1,{CARD},{CARD}\n")
    project.edit("orders/sop.md", "Look up the order.", f"Never charge {CARD + 1}.")
    pay = "def pay(card: int) -> dict:\n  'Pay.'\n  return {card: card}"
    project.write("orders/tools.py", f"from pytest_sopbench import tool\n@tool\n{pay}")
    project.write("orders/reference.py", "def agent(task):\n  task.clause(1)\n  return {'paid': 'x'}")

    def script(request):
        if not request.results:
            return Reply(calls=[("pay", {"card": CARD})])
        return f"<paid>{json.loads(request.results[0])[str(CARD)]}</paid>"

    server.script = script
    options = MODEL, f"--sop-redact={CARDS}", "--sop-html=out.html", "--sop-markdown=out.md"
    assert project.run(*options).statuses == {"A1": "passed"}
    assert project.run(*options, NONE).statuses == {"A1": "passed"}
    for path in [*project.stored(), *project.path.glob("out.*"), project.path / "last-run.json"]:
        assert b"41111111" not in path.read_bytes(), path


def test_a_reason_that_cuts_a_match_in_two_keeps_none_of_it(project):
    write_agent(project, f"agent = lambda task: {{'decision': '{'x' * 185} {CARD} is the card'}}", cases=1)
    reason = project.run(AGENT, NONE, f"--sop-redact={CARDS}").reasons["A1"]
    assert reason.endswith("x [redacted]...")


SIGNING_IN = """
    import requests

    def agent(task):
        shop = os.environ["SHOP"]
        answer = requests.post(f"{shop}/login", json={"user": "ann", "passwd": os.environ["MINE"]}).json()
        return requests.post(f"{shop}/s/{answer['data']['accessToken']}/orders").json()
"""


@pytest.fixture
def shop(project, monkeypatch):
    class Shop(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            answer = {"decision": "approve" if self.path == "/s/sesame-0815/orders" else "deny"}
            if self.path == "/login":
                answer = {"data": {"accessToken": "sesame-0815"}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    write_agent(project, SIGNING_IN, cases=1)
    with HTTPServer(("127.0.0.1", 0), Shop) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SHOP", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MINE", SECRET)
        yield
        server.shutdown()


def test_an_agent_that_signs_in_replays_with_no_password(project, shop, monkeypatch):
    assert project.run(AGENT).statuses == {"A1": "passed"}
    assert b"sesame" not in project.cassettes()[0].read_bytes()
    monkeypatch.setenv("MINE", "unset")
    assert project.run(AGENT, NONE).statuses == {"A1": "passed"}


def test_a_sign_in_that_was_stored_whole_still_replays(project, shop, monkeypatch):
    with monkeypatch.context() as as_released:
        as_released.setattr(Redactor, "masked", lambda self, request: request)
        as_released.setattr(Redactor, "_without_new_tokens", lambda self, data: data)
        project.run(AGENT)
    assert b"sesame-0815" in project.cassettes()[0].read_bytes()
    assert project.run(AGENT, NONE).statuses == {"A1": "passed"}


def test_a_case_id_is_no_workflow_command_in_any_line(project, server):
    project.suite(cases=["##[error]one", "##vso[task.complete]two"])
    test = "def test_it(sop_case):\n  print(sop_case.id)\n  assert not sop_case.id"
    project.write("test_own.py", f"import pytest\n@pytest.mark.sop('orders')\n{test}")
    server.script = lambda request: "<decision>deny</decision>"
    result = project.run(MODEL, "-vv", "-rA", "-l", "--durations=0")
    assert set(result.statuses) == {"##[error]one", "##vso[task.complete]two"}
    assert [line for line in result.text.splitlines() if "##[" in line or "##vso[" in line] == []


def test_the_quick_search_for_keys_finds_what_the_patterns_find():
    chance = random.Random(1)
    keys = [*KEYS, "12345678:AA" + "a" * 33, "T12345678/B12345678/" + "a" * 24]
    between = ["", " ", '"', "\\n", "\n", "=", "x", "é", "-"]
    outcomes = set()
    for _ in range(2000):
        key = chance.choice(keys)[: chance.choice([None, None, -1, 19])]
        text = "".join([*chance.choices(between, k=2), key, *chance.choices(between, k=2)])
        expected = bool(OTHER_KEYS.search(text) or PROVIDER_KEYS.search(text))
        assert holds_a_key(text) is expected, text
        outcomes.add(expected)
    assert outcomes == {True, False}
