import inspect


def get_action_parameters(system, tables):
    names = [name for name in vars(type(system)) if not name.startswith(("_", "evaluation_"))]
    return {name: list(inspect.signature(getattr(system, name)).parameters) for name in names}


def dfsgather_ifg_func(system, tables, action, option, processed):
    nodes = [(action, {name: name for name in get_action_parameters(system, tables)[action]})]
    if action in tables.rules:
        return {"nodes": [*nodes, tables.constraint_links["signed_in"]], "connections": [(0, 1)]}
    return {"nodes": nodes, "connections": []}


def dfsins_cl_cd_aid(rule, *tables):
    return rule
