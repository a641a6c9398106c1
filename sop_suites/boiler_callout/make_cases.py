"""Calls in pairs: a noisy one, and a plain twin in which the tenant gives the same facts once."""

from collections.abc import Iterator
from random import Random
from typing import Any

# The answers that lead to each end of the tree. For pressure yes means low, and for heating, long.
SOUND = {"gas": False, "leak": False, "display": True, "credit": True, "pressure": False, "reset": True}
AT_RISK = {**SOUND, "heating": True, "vulnerable": True}
ENDS = (
    {"gas": True},
    {"gas": False, "leak": True, "stopcock": True},
    {"gas": False, "leak": True, "stopcock": False},
    {"gas": False, "leak": False, "display": False, "fuse": True},
    {"gas": False, "leak": False, "display": False, "fuse": False},
    {"gas": False, "leak": False, "display": True, "credit": False},
    {"gas": False, "leak": False, "display": True, "credit": True, "pressure": True},
    {**SOUND, "reset": False},
    {**SOUND, "heating": False, "vulnerable": True},
    {**SOUND, "heating": False, "vulnerable": False},
    {**AT_RISK, "vulnerable": False},
    *[{**AT_RISK, "heater": True}] * 2,
    *[{**AT_RISK, "heater": False, "relatives": True}] * 2,
    *[{**AT_RISK, "heater": False, "relatives": False}] * 2,
)
QUESTIONS = {
    "gas": ("Can you smell gas?", "Any smell of gas?"),
    "leak": ("Is there a leak?", "Do you see a leak anywhere?"),
    "stopcock": ("Is the stopcock closed?", "Have you shut the stopcock?"),
    "display": ("Is the display lit?", "Is the boiler's display on?"),
    "fuse": ("Has the fuse tripped?", "Did the fuse trip?"),
    "credit": ("Is there credit on the meter?", "Does the meter have credit?"),
    "pressure": ("What's the pressure?", "Read me the pressure, please."),
    "reset": ("Have you tried a reset?", "Did you press reset?"),
    "vulnerable": ("Is anyone there vulnerable?", "Anyone vulnerable at home?"),
    "heater": ("Do you have a spare heater?", "Is there a heater you can use?"),
    "relatives": ("Could you stay with relatives?", "Can relatives put you up?"),
    "heating": ("When did the heating stop?", "When did you lose the heating?"),
}
# What a tenant says, with a yes or a no, to mean the opposite.
MOCKING = {
    "gas": ("we bottle it as perfume", "I'm gagging for fun"),
    "leak": ("the bone-dry floor is a lake", "I wear waders for style"),
    "stopcock": ("I turned that rusted lump by magic", "I wrestled it round just to let it run"),
    "display": ("that black square is dazzling", "the glowing digits are a mirage"),
    "fuse": ("that's why every switch is up", "the switch dropped down for a nap"),
    "credit": ("zero pounds is a fortune", "the fifty I just paid evaporated"),
    "reset": ("I pressed a button I can't find", "I hit it six times for exercise"),
    "vulnerable": ("we rugby players are so frail", "my gran of 94 is an athlete"),
    "heater": ("I keep ten in the ballroom", "this thing warming my feet is a cat"),
    "relatives": ("New Zealand is a short walk", "my sister next door only begs us daily"),
}
SINCERE = {
    True: ("Yes.", "Yeah.", "Yep.", "Oh, yes.", "Yes, clearly.", "Yes, no doubt about it."),
    False: ("No.", "Nope.", "Afraid not.", "Oh, no.", "No, obviously.", "No. Yesterday neither."),
}
CORRECTING = ("Wait, I was wrong about the {}.", "About the {}, I take it back.", "A correction on the {}.")
DEFERRING = ("They're right.", "Listen to them, I can't tell.")
NAMES = ("Odile", "Barnaby", "Thandeka", "Rurik", "Imelda", "Casimir", "Wren", "Farid", "Leocadia", "Emeka")
NOISES = ("sarcasm", "change of mind", "interleaved", "mixed")


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    pairs = [(end, noise) for end in ENDS for noise in NOISES]
    ids = [f"H-{number}" for number in rng.sample(range(1000, 10000), 2 * len(pairs))]
    cases = []
    for (end, noise), own_id, twin_id in zip(pairs, ids[::2], ids[1::2], strict=True):
        call = Call(rng, noise)
        noisy, plain = call.transcripts(end)
        common = {"tenant": call.tenant, "called_at": clock(call.now)}
        cases.append({"call_id": own_id, **common, "transcript": noisy, "noise": noise, "twin": twin_id})
        cases.append({"call_id": twin_id, **common, "transcript": plain, "noise": "none", "twin": ""})
    yield from sorted(cases, key=lambda case: case["call_id"])


def clock(minute: int) -> str:
    return f"{minute // 60 % 24:02}:{minute % 60:02}"


class Call:
    def __init__(self, rng: Random, noise: str) -> None:
        self.rng, self.noise = rng, noise
        self.tenant, self.other = rng.sample(NAMES, 2)
        self.now = rng.randrange(6 * 60, 23 * 60)

    def transcripts(self, end: dict[str, bool]) -> tuple[str, str]:
        rng = self.rng
        spare = [subject for subject in QUESTIONS if subject not in end and subject != "heating"]
        asked = ["heating", *rng.sample(spare, max(1, 5 - len(end)))]
        facts = {**{subject: rng.random() < 0.5 for subject in asked}, **end}
        twists = self.twists([*end][-3:], [*end])
        noisy: list[list[str]] = []
        plain, afterthoughts = [], []
        for subject in rng.sample(list(facts), len(facts)):
            question, truth = f"Operator: {rng.choice(QUESTIONS[subject])}", facts[subject]
            words = self.answer(subject, truth)
            direct = words if subject not in MOCKING else "Yes." if truth else "No."
            plain += [question, f"{self.tenant}: {direct}"]
            at_once, later = self.exchange(subject, truth, words, twists.get(subject, ""))
            noisy.append([question, *at_once])
            afterthoughts += [(len(noisy) - 1, later)] if later else []
        for earliest, lines in afterthoughts:
            noisy[rng.randrange(earliest, len(noisy))] += lines
        return "\n".join(line for lines in noisy for line in lines), "\n".join(plain)

    def twists(self, deepest: list[str], path: list[str]) -> dict[str, str]:
        """Which answers are obscured, and how. All are ones that decide the case."""
        twists: dict[str, str] = {}
        for noise in NOISES[:3] if self.noise == "mixed" else [self.noise] * 2:
            usable = [s for s in path if s not in twists and (noise != "sarcasm" or s in MOCKING)]
            if choices := (usable if twists else [s for s in usable if s in deepest]):
                twists[self.rng.choice(choices)] = noise
        return twists

    def exchange(self, subject: str, truth: bool, words: str, twist: str) -> tuple[list[str], list[str]]:
        """The lines that follow the question, and those that come at some later point."""
        rng, tenant, other = self.rng, self.tenant, self.other
        if not twist:
            return [f"{tenant}: {words}"], []
        if twist == "sarcasm":
            sign = rng.choice(("obviously", "naturally", "clearly"))
            return [f"{tenant}: Oh {'no' if truth else 'yes'}, {sign}, {MOCKING[subject][truth]}."], []
        right, wrong = f"{tenant}: {words}", self.answer(subject, not truth)
        named = "vulnerable people" if subject == "vulnerable" else subject
        first, second = (form.format(named) for form in rng.sample(CORRECTING, 2))
        roll = rng.random()
        if twist == "change of mind":
            restored = f"{tenant}: {second} {words}"
            if roll < 0.3:
                return [right], [f"{tenant}: {first} {wrong}", restored]
            return [f"{tenant}: {wrong}"], [restored]
        if roll < 0.35:
            return [f"{other}: {words}", f"{tenant}: {rng.choice(DEFERRING)}"], []
        return [f"{other}: {wrong}", right], [f"{other}: {first} {wrong}"] if roll < 0.7 else []

    def answer(self, subject: str, truth: bool) -> str:
        rng = self.rng
        if subject == "pressure":
            bar = rng.choice(("0.4", "0.9", "0.9") if truth else ("1.0", "1.0", "1.3", "1.8"))
            return rng.choice(("It shows {} bar.", "{} bar.", "The needle is on {} bar.")).format(bar)
        if subject == "heating":
            near = (720, 721, 735) if truth else (719, 705, 690)
            far = rng.randrange(750, 1320, 15) if truth else rng.randrange(135, 690, 15)
            return self.stopped(rng.choice((*near, far, far, far, far)))
        return rng.choice(SINCERE[truth])

    def stopped(self, minutes_off: int) -> str:
        rng, (hours, minutes) = self.rng, divmod(minutes_off, 60)
        if (roll := rng.random()) < 0.3:
            fraction = {15: "a quarter", 30: "a half", 45: "three quarter"}.get(minutes)
            rest = f" and {minutes} minutes" if minutes > 1 else ""
            if minutes != 1:
                return f"{hours} and {fraction} hours ago." if fraction else f"{hours} hours{rest} ago."
        stopped = self.now - minutes_off
        anchor = stopped if roll < 0.6 else stopped // 30 * 30 + rng.choice((-30, 60))
        when = f"{clock(anchor)} {'today' if anchor >= 0 else 'yesterday'}"
        if anchor == stopped:
            return rng.choice(("At {}.", "It cut out at {}.")).format(when)
        side = "after" if stopped > anchor else "before"
        event = rng.choice(("I checked the clock", "the timer clicked", "my phone rang"))
        return f"{abs(stopped - anchor)} minutes {side} {event} at {when}."
