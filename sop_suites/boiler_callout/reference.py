"""The heating line's procedure as code. It reads the transcript by the cues that the procedure lists."""

import re

from pytest_sopbench import Task

SUBJECTS = "gas|leak|stopcock|display|fuse|credit|pressure|reset|vulnerable|heater|relatives|heating"
QUESTIONS = {
    5: "gas", 6: "leak", 7: "stopcock", 8: "display", 9: "fuse", 10: "credit", 11: "pressure", 12: "reset",
    13: "heating", 14: "vulnerable", 15: "vulnerable", 16: "heater", 17: "relatives",
}  # fmt: skip
GO_TO = {
    "5.2": 6, "6.1": 7, "6.2": 8, "8.1": 10, "8.2": 9, "10.1": 11, "11.2": 12, "12.1": 13, "13.1": 14,
    "13.2": 15, "15.1": 16, "16.2": 17,
}  # fmt: skip
VISIT_HOURS = {
    "5.1": 1, "7.1": 9, "7.2": 1.5, "9.2": 7, "14.1": 6.5, "14.2": 22, "15.2": 11, "16.1": 4.5, "17.1": 3.75,
    "17.2": 2.25,
}  # fmt: skip
FRACTIONS = {"a quarter": 15, "a half": 30, "three quarter": 45}
DAY = 24 * 60


def agent(task: Task) -> dict[str, object]:
    answers, now = settled_answers(task), minutes_of(task.inputs["called_at"])
    minutes_off = time_off(task, answers["heating"], now)
    step: int | None = 5
    branch = ""
    while step:
        subject = QUESTIONS[step]
        first = minutes_off < 720 if subject == "heating" else takes_first(task, subject, answers[subject])
        branch = f"{step}.{1 if first else 2}"
        task.clause(branch)
        step = GO_TO.get(branch)
    arrive_by = None
    if branch in VISIT_HOURS:
        minute = (now + round(VISIT_HOURS[branch] * 60)) % DAY
        arrive_by = f"{minute // 60:02}:{minute % 60:02}"
    advice = f"Someone will be with you by {arrive_by}." if arrive_by else "You can put this right yourself."
    return {"step": branch, "times": {"minutes_off": minutes_off, "arrive_by": arrive_by}, "advice": advice}


def cue(cues: str, words: str) -> str:
    found = re.search(rf"\b(?:{cues})\b", words, re.IGNORECASE)
    return found[0].lower() if found else ""


def settled_answers(task: Task) -> dict[str, str]:
    """The line that stands as the tenant's answer on each subject."""
    task.clause("1.1")
    answers: dict[str, str] = {}
    asked = previous = ""
    for line in task.inputs["transcript"].splitlines():
        speaker, _, words = line.partition(": ")
        if speaker == "Operator":
            asked = cue(SUBJECTS, words)
        elif speaker == task.inputs["tenant"]:
            if cue("I was wrong|I take it back|correction", words):
                task.clause("3")
                answers[cue(SUBJECTS, words)] = words
            elif asked and cue("they're right|listen to them", words):
                task.clause("1.2")
                answers[asked] = previous
            elif asked:
                answers[asked] = words
            asked = ""
        previous = words
    return answers


def takes_first(task: Task, subject: str, words: str) -> bool:
    if subject == "pressure":
        return float(cue(r"\d\.\d", words)) < 1
    says_yes = cue("yes|yeah|yep|no|nope|afraid not", words).startswith("y")
    if cue("^oh", words) and cue("obviously|naturally|clearly", words):
        task.clause("2")
        return not says_yes
    return says_yes


def minutes_of(clock: str) -> int:
    return int(clock[:2]) * 60 + int(clock[3:])


def time_off(task: Task, words: str, now: int) -> int:
    minutes = int(cue(r"\d+(?= minutes)", words) or 0)
    if cue("ago", words):
        task.clause("4.1")
        hours = int(cue(r"\d+(?= hours| and )", words) or 0)
        return hours * 60 + minutes + FRACTIONS.get(cue("|".join(FRACTIONS), words), 0)
    task.clause("4.2")
    stopped = minutes_of(cue(r"\d\d:\d\d", words)) - (DAY if cue("yesterday", words) else 0)
    if direction := cue("before|after", words):
        task.clause("4.3")
        stopped += minutes if direction == "after" else -minutes
    return now - stopped
