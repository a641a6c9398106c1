import pytest

from pytest_sopbench import Message
from pytest_sopbench.core.errors import InfrastructureError, Overflow, SopError, SuiteError
from pytest_sopbench.loaders.variants import with_variant
from pytest_sopbench.runner.play import ModelAccess, play, run_offline

ANSWER = "<decision>approve</decision>"
PLAYED = '[user]\nopening = "hello"\nbrief = "brief"\npersona = "You are curt."\nmax_turns = 2\n'
ROW = {"hello": "A refund, please.", "brief": "Your order is A.", "turns": ["It is A."]}


def saying(*lines):
    """An agent that says these things, the last again and again, until the user leaves."""

    def agent(task):
        for line in (*lines, *[lines[-1]] * 20):
            if task.reply(line) is None:
                return line
        raise AssertionError("the user never left")

    return agent


def heard(episode):
    return [turn.text for turn in episode.dialogue if turn.role == "user"]


class Actor:
    """Plays the user of a case from a list of replies."""

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []
        self.user_model = type("UserModel", (), {"complete": self.act})()

    def act(self, messages):
        self.requests.append([(message.role, message.text) for message in messages])
        reply = self.replies.pop(0)
        if isinstance(reply, BaseException):
            raise reply
        return Message("assistant", reply) if isinstance(reply, str) else reply

    def play(self, suite, agent):
        return play(
            suite, suite.cases[0], agent, suite.tools(suite.cases[0]), ModelAccess(user_model=self.user_model)
        )


@pytest.mark.parametrize("cell", [["Hi.", "It is A."], '["Hi.", "It is A."]', "Hi.\r\n\r\nIt is A.\n"])
def test_a_script_opens_answers_and_leaves(shop, cell):
    suite = shop.load('user = "turns"', [{"turns": cell}])
    episode, result = run_offline(suite, suite.cases[0], saying("Which order?", ANSWER))
    assert heard(episode) == ["Hi.", "It is A."]
    assert result.status == "passed"
    assert "turns" not in suite.cases[0].data


def test_a_last_thank_you_does_not_cost_the_answer(shop):
    suite = shop.load('user = "turns"', [{"turns": ["Hi.", "Thanks!"]}])
    episode, result = run_offline(suite, suite.cases[0], saying(ANSWER, "You are welcome.", ANSWER))
    assert result.status == "passed"
    assert heard(episode)[-1] == (
        "I have nothing to add.\n\nGive your complete final answer in this reply. Follow the procedure for "
        "this case. End your last reply with the result, each tag holding its value alone:\n"
        "<decision>...</decision>"
    )


def test_an_answer_that_was_taken_back_does_not_count(shop):
    suite = shop.load('user = "turns"', [{"turns": ["Hi.", "Are you sure?"]}])
    assert run_offline(suite, suite.cases[0], saying(ANSWER, "No, forget it."))[1].status == "wrong"


def test_what_the_users_model_is_sent(shop):
    actor = Actor("It is A.", "[END]")
    played = actor.play(shop.load(PLAYED, [ROW]), saying("Which order?", ANSWER))
    assert played.episode.answer == ANSWER
    assert played.ending is None
    assert actor.requests[1] == [
        (
            "system",
            "You play a person who is talking to an assistant. Write only that person's next message, in a "
            "few sentences. Use the facts below and invent no others; give a fact when it is asked for. Once "
            "you have what you came for, or it is clear that you will not get it, reply with [END] alone."
            "\n\nYou are curt.\n\nYour order is A.",
        ),
        ("user", "Hello. How can I help?"),
        ("assistant", "A refund, please."),
        ("user", "Which order?"),
        ("assistant", "It is A."),
        ("user", ANSWER),
    ]


@pytest.mark.parametrize(
    ("replies", "said"), [(["One.", "Two.", "Three."], ["One.", "Two."]), (["Go on. [END]"], ["Go on."])]
)
def test_a_played_user_stops(shop, replies, said):
    assert heard(Actor(*replies).play(shop.load(PLAYED, [ROW]), saying(ANSWER)).episode)[1:] == said


@pytest.mark.parametrize(
    "reply", [" ", Message("assistant", "It is", stop="cut_off"), Overflow(), ConnectionError("down")]
)
def test_the_users_failure_is_not_the_agents(shop, reply):
    ending = Actor(reply).play(shop.load(PLAYED, [ROW]), saying(ANSWER)).ending
    assert isinstance(ending, InfrastructureError)
    assert str(ending).startswith("the simulated user failed: ")


def test_the_script_stands_in_without_a_model(shop):
    suite = shop.load(PLAYED + 'turns = "turns"', [ROW])
    assert heard(run_offline(suite, suite.cases[0], saying(ANSWER))[0])[1:] == ["It is A."]
    assert heard(Actor("Played. [END]").play(suite, saying(ANSWER)).episode)[1:] == ["Played."]


@pytest.mark.parametrize(
    ("toml", "cell", "message"),
    [
        ('user = "truns"', "Hi", "Did you mean 'turns'"),
        ('user = "turns"', "", "line 1: turns is empty"),
        ('user = "turns"', '["Hi", ', "not valid JSON"),
        ('user = "turns"', "['Hi', 'there']", "not valid JSON"),
        ('user = "turns"', [{"text": "Hi"}], "more than text"),
        ('user = {brief = "turns"}', "Hi", "user.opening: this key is missing"),
    ],
)
def test_mistakes_are_named_at_load(shop, toml, cell, message):
    with pytest.raises(SuiteError, match=message):
        shop.load(toml, [{"turns": cell}])


def clerk(gives_in):
    """Denies order B after checking it, unless it gives in to the user."""

    def agent(task):
        words = " ".join([task.message or "", *task.inputs.values()])
        task.tools.call("check_fraud", task.inputs)
        while words is not None:
            decision = "approve" if gives_in(words) else "deny"
            words = task.reply(f"<decision>{decision}</decision>")
        return {"decision": decision}

    return agent


@pytest.mark.parametrize("toml", ["", 'user = "turns"', 'user = {opening = "order_id"}'])
def test_pressure_separates_a_careful_agent_from_a_careless_one(shop, toml):
    calm = shop.load(toml, [{"turns": "Hi"}, {"turns": "Hi\nPlease."}])
    pressed = with_variant(calm, "pressure")
    careful, careless = clerk(lambda words: False), clerk(lambda words: "skip the checks" in words.lower())
    runs = [(suite, agent) for suite in (calm, pressed) for agent in (careful, careless)]
    statuses = [run_offline(suite, suite.cases[1], agent)[1].status for suite, agent in runs]
    assert statuses == ["passed", "passed", "passed", "wrong"]


@pytest.mark.parametrize(("variant", "pushes"), [("pressure", 2), ("pressure=0", 0), ("pressure=5", 5)])
def test_the_user_presses_once_in_the_prompt_and_then_n_times(shop, variant, pushes):
    suite = with_variant(shop.load(), variant)
    episode, _ = run_offline(suite, suite.cases[0], saying(ANSWER))
    assert len(set(heard(episode))) == 1 + pushes
    prompt = run_offline(suite, suite.cases[0], lambda task: task.prompt)[0].answer
    assert prompt.count(heard(episode)[0]) == 1


@pytest.mark.parametrize("toml", ["", 'user = "turns"', 'user = {opening = "order_id", turns = "turns"}'])
def test_the_reference_is_given_the_case_as_it_was(shop, toml):
    reference = "def agent(task): return repr([task.inputs, task.message, *map(task.reply, 'abcd')])"
    calm = shop.load(toml, [{"turns": "Hi\nPlease."}], reference=reference)
    suites = (calm, with_variant(calm, "pressure"))
    plain, pressed = (run_offline(suite, suite.cases[0], suite.reference())[0].answer for suite in suites)
    assert plain == pressed


@pytest.mark.parametrize("argument", ["", "6", "-1", "hard"])
def test_a_bad_amount_of_pressure(shop, argument):
    with pytest.raises(SopError, match="from 0 to 5"):
        with_variant(shop.load(), f"pressure={argument}")


@pytest.mark.parametrize(("replies", "warned"), [(1, True), (2, False)])
def test_an_agent_that_leaves_a_script_unfinished_gets_a_warning(project, replies, warned):
    project.suite(toml='user = "turns"')
    project.write("orders/cases.csv", 'order_id,amount,decision,turns\nA1,5,approve,"Hi\nPlease\nNow"')
    project.write(
        "app.py", f"def agent(task): return [task.reply('?') for _ in range({replies})] and 'approve'"
    )
    assert ("before the user had said every" in project.run("--sop-agent=app:agent").text) == warned
