from env.helpers import get_action_parameters
from env.variables import Gym, tables


def task_default_dep_full(*settings):
    return tables.built_in, tables.rules, {}


def create_assistant(*settings):
    actions = get_action_parameters(Gym(), tables)
    del actions["internal_get_database"]
    specs = [
        {"name": name, "description": name, "parameters": {"properties": {key: {} for key in keys}}}
        for name, keys in actions.items()
    ]
    return {"tools": [{"function": spec} for spec in specs]}


def task_initializer(domain, task, built_in, rules, wording, only, *settings):
    text = f"You run a gym. {task['user_goal']} needs {task['constraints_original']}. Tools: {only or 'all'}."
    return None, None, {"instructions": text}, None
