"""Made-up files in SOP-Maze's format."""

import json


def instance(target, ignored=None, **fields):
    return {
        "input": "请按规程回答。",
        "target": target,
        "json_schema": {"type": "object"},
        "no_required_eval_acc_keys": ignored,
        **fields,
    }


def written(path, *instances):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(instances, ensure_ascii=False), encoding="utf-8")
    return path
