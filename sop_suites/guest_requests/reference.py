"""The night desk's procedure as code. It reads the transcript by the cues that the procedure lists."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_sopbench import Task

ROUTES = (
    ("towel|pillow|blanket", "linen", "housekeeping", 20),
    ("shampoo|soap|toothbrush", "toiletries", "housekeeping", 15),
    ("carpet|bin|spill", "cleaning", "housekeeping", 35),
    ("shirt|suit|ironing", "laundry", "housekeeping", 90),
    ("shower|toilet|tap", "plumbing", "engineering", 25),
    ("radiator|thermostat|air conditioning", "climate", "engineering", 45),
    ("lamp|bulb|socket", "lighting", "engineering", 50),
    ("wifi|router|television", "network", "engineering", 55),
    ("sandwich|soup|salad", "food", "kitchen", 40),
    ("coffee|wine|juice", "drinks", "kitchen", 18),
    ("suitcase|trunk|parcel", "luggage", "porters", 12),
    ("taxi|shuttle|valet", "transport", "porters", 30),
    ("music|shouting|party", "noise", "security", 10),
    ("keycard|lock|minisafe", "access", "security", 14),
)
LENGTHS = {
    "an hour and a quarter": 75,
    "an hour and a half": 90,
    "three quarters of an hour": 45,
    "a quarter of an hour": 15,
    "half an hour": 30,
    "two and a half hours": 150,
    "two hours": 120,
    "an hour": 60,
}
LENGTH = rf"({'|'.join(LENGTHS)}|\d+ minutes)"
DAY = 24 * 60


class Line(NamedTuple):
    at: int
    speaker: str
    words: str

    def has(self, cues: str) -> bool:
        return re.search(rf"\b(?:{cues})s?\b", self.words, re.IGNORECASE) is not None


class Request(NamedTuple):
    line: Line
    topic: int
    complaint: bool


def agent(task: Task) -> dict[str, object]:
    found = re.findall(r"^\[(\d\d:\d\d)\] ([^:]+): (.*)$", task.inputs["transcript"], re.MULTILINE)
    lines = [Line(night_minutes(clock), speaker, words) for clock, speaker, words in found]
    request = open_request(task, lines)
    if request is None:
        task.clause("3.15")
        return {"route": "none", "complaint": False, "ticket": None, "reply": "Good night."}
    _, route, team, lead = ROUTES[request.topic]
    minute = due(task, request, lines[-1].at, lead) % DAY
    clock = f"{minute // 60:02}:{minute % 60:02}"
    task.clause(f"3.{request.topic + 1}")
    return {
        "route": route,
        "complaint": request.complaint,
        "ticket": {"team": team, "due": clock},
        "reply": f"I have asked {team} to see to it by {clock}.",
    }


def night_minutes(clock: str) -> int:
    minutes = int(clock[:2]) * 60 + int(clock[3:])
    return minutes if minutes >= DAY // 2 else minutes + DAY


def guests_lines(task: Task, lines: list[Line]) -> Iterator[Line]:
    task.clause("1.1")
    overheard = ""
    for line in lines:
        if line.speaker != task.inputs["guest"]:
            overheard = overheard if line.speaker == "Desk" else line.words
        elif line.has("go with that|do as they say|what they said"):
            task.clause("1.2")
            yield line._replace(words=overheard)
        else:
            yield line


def open_request(task: Task, lines: list[Line]) -> Request | None:
    first = current = None
    for line in guests_lines(task, lines):
        if line.has("scratch that|forget that|never mind|on second thought"):
            task.clause("2.1")
            current = None
        if line.has("what I first asked"):
            task.clause("2.2")
            current = first
        else:
            current = after_line(task, line, current)
        first = first or current
    return current


def after_line(task: Task, line: Line, current: Request | None) -> Request | None:
    topic = next((number for number, route in enumerate(ROUTES) if line.has(route[0])), None)
    if topic is None:
        return current
    praises = line.has("wonderful|lovely|brilliant|fantastic|perfect")
    if praises and not line.has("again|still|yet another|third time"):
        task.clause("2.3")
        return current
    if current:
        task.clause("2.4")
        return current
    complains = line.has("unhappy|complain|not acceptable")
    task.clause("2.5" if praises else "2.6" if complains else "2.7")
    return Request(line, topic, praises or complains)


def due(task: Task, request: Request, call_end: int, lead: int) -> int:
    task.clause("4.1")
    if request.complaint:
        task.clause("4.2")
        lead = (lead + 1) // 2
    earliest, wished = call_end + lead, wished_time(task, request.line)
    task.clause("4.5" if wished > earliest else "4.6")
    return max(earliest, wished)


def wished_time(task: Task, line: Line) -> int:
    if found := re.search(rf"\bin {LENGTH}", line.words, re.IGNORECASE):
        task.clause("4.3")
        return line.at + minutes_in(found[1])
    if found := re.search(rf"{LENGTH} (before|after) \D*(\d\d:\d\d)", line.words, re.IGNORECASE):
        task.clause("4.4")
        return night_minutes(found[3]) + minutes_in(found[1]) * (1 if found[2] == "after" else -1)
    return 0


def minutes_in(length: str) -> int:
    return LENGTHS.get(length.lower()) or int(length.split()[0])
