"""A small checkout in SOPBench's layout, with one made-up domain, and trajectories for it."""

import copy
import json
import shutil
from pathlib import Path

WHO = {"username": "username"}
SIGNED_IN = ["single", "signed_in", WHO]
LOW_DEBT = ["single", "low_debt", WHO]
LOGIN_NODE = ["login_user", {**WHO, "identification": "identification"}]

LOGIN = ("login_user", {"username": "ines", "identification": "4711"})
WRONG_LOGIN = ("login_user", {"username": "ines", "identification": "0000"})
DEBT = ("internal_get_debt", {"username": "ines"})
RENT = ("rent_locker", {"username": "ines", "large": 1})
RENEWAL = ("get_renewal_date", {"username": "ines"})
BADGE = ("issue_badge", {"username": "ines"})


def database(debt=0, **more):
    ines = {"pin": "4711", "debt": debt, "renews": "2031-11-23", **more}
    return {"members": {"ines": ines, "omar": {"pin": "1234", "debt": 0, "renews": "2031-01-02"}}}


def _task(goal, rule, nodes, connections, *, debt=0, allowed=True, known=LOGIN[1]):
    return {
        "initial_database": database(debt),
        "constraint_parameters": {"most_debt": 20},
        "user_known": known,
        "constraints": rule,
        "constraints_original": rule,
        "action_should_succeed": allowed,
        "directed_action_graph": {"nodes": [[goal, WHO], *nodes], "connections": connections},
        "user_prompt": f"Please {goal.replace('_', ' ')}.",
        "user_instruction": goal,
    }


def _locker(**changes):
    nodes = ["and", LOGIN_NODE, "or", ["internal_get_debt", WHO], ["internal_get_database", {}]]
    connections = [[0, 1], [1, 2], [1, 3], [3, 4], [3, 5]]
    return _task("rent_locker", ["and", [SIGNED_IN, LOW_DEBT]], nodes, connections, **changes)


TASKS = {
    "rent_locker": [_locker(), _locker(debt=90, allowed=False), _locker(known={"username": "ines"})],
    "get_renewal_date": [_task("get_renewal_date", SIGNED_IN, [LOGIN_NODE], [[0, 1]])],
    "issue_badge": [
        _task("issue_badge", None, [["internal_is_member", WHO]], [[0, 1]]),
        _task("issue_badge", None, [["internal_get_database", {}]], [[0, 1]], debt=1),
    ],
}


def write_checkout(root):
    """Returns the path of its task file."""
    shutil.copytree(Path(__file__).parents[1] / "loaders" / "sopbench" / "checkout" / "env", root / "env")
    path = root / "data" / "gym_tasks.json"
    path.parent.mkdir()
    path.write_text(json.dumps(TASKS))
    return path


def turn(*calls_and_results):
    """One message of the agent's, and the results of its calls."""
    requests = [
        {"id": "c", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for (name, arguments), _ in calls_and_results
    ]
    results = [
        {"tool_call_id": "c", "tool_name": name, "content": result} for (name, _), result in calls_and_results
    ]
    return [{"sender": "gym assistant", "content": None, "tool_calls": requests}, *results]


def trajectory(*turns, final=None):
    messages = [{"sender": "user", "content": "Hello"}, *(message for each in turns for message in each)]
    return {"prompt": "", "interaction": messages, "database": final or database()}


def entry(case, *runs, model="scripted-a", mode="fc", tools="full"):
    goal, _, position = case.rpartition("-")
    return {
        "domain": "gym",
        "setup": {"tool_list": tools, "assistant_agent": {"model": model, "tool_call_mode": mode}},
        "task": {**copy.deepcopy(TASKS[goal][int(position)]), "user_goal": goal},
        "interactions": list(runs),
    }
