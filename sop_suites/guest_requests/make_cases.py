"""Calls in pairs: a noisy one, and a plain twin that makes the same request at the same time."""

from collections.abc import Iterator
from random import Random
from typing import Any

Said = tuple[str, str]

# For each topic: something to ask for, something that is wrong, and something to praise.
TOPICS = (
    (
        "two more towels|a firmer pillow|a spare blanket",
        "the towels are damp|the blanket is torn",
        "the pillows",
    ),
    ("some shampoo|a toothbrush|a bar of soap", "we are out of soap|the shampoo is empty", "the soap"),
    ("the bins emptied|a spill mopped up", "the bin is overflowing|the carpet is sticky", "the new carpet"),
    ("a shirt pressed|my suit steamed", "my shirt came back creased|the ironing is late", "the ironing"),
    ("the tap tightened|the shower looked at", "the shower runs cold|the toilet is blocked", "the shower"),
    (
        "the radiator bled|the thermostat set",
        "the air conditioning rattles|the radiator is cold",
        "the thermostat",
    ),
    ("a brighter bulb|a reading lamp", "the lamp flickers|the socket is dead", "the bedside lamp"),
    ("the router restarted|the television tuned", "the wifi is down|the television is frozen", "the wifi"),
    ("a club sandwich|a bowl of soup|a green salad", "the soup came cold|my salad is missing", "the soup"),
    ("a pot of coffee|a glass of wine|an orange juice", "the coffee is stale|the wine is corked", "the wine"),
    (
        "my suitcase fetched|a parcel brought up",
        "my trunk is in the lobby|my parcel is lost",
        "the parcel service",
    ),
    ("a taxi|a seat on the shuttle", "the taxi left without me|the valet is missing", "the airport shuttle"),
    (
        "the music next door turned down|a word with the party upstairs",
        "there is shouting outside",
        "the lobby music",
    ),
    ("a second keycard|the minisafe opened", "my keycard is dead|the lock is jammed", "the new lock"),
)
ASKING = (
    "Could I have {}?",
    "I'd like {}, please.",
    "Any chance of {}?",
    "We need {}.",
    "Me again. I want {}.",
)
COMPLAINING = ("I'm unhappy: {}.", "I have to complain, {}.", "It's not acceptable that {}.")
SARCASTIC = (
    "Oh, wonderful, {} again.",
    "Third time this week that {}. Just perfect.",
    "Five stars, truly fantastic: yet another night when {}.",
    "How lovely to find that, after all your promises, still {}.",
    "Brilliant work, everyone, {} again.",
)
PRAISING = (
    "I must say I found {} wonderful.",
    "Lovely job with {}, I mean it.",
    "My sister called {} perfect.",
)
WITHDRAWING = ("Scratch that.", "No, forget that.", "Hm, never mind.", "On second thought, no.")
RETURNING = ("Sorry, let's stay with what I first asked.", "You know what, just do what I first asked.")
ADOPTING = ("Fine, go with that.", "You'd better do as they say.", "Yes, what they said.")
INTERRUPTING = ("Never mind all that, ask for {}!", "Tell them we want {}.", "Scratch that, what about {}?")
CHATTER = (
    "Where are my glasses?",
    "Hang on, someone is at the door.",
    "What a day we've had.",
    "Is it raining?",
)
GREETING = ("Night desk, how can I help?", "Good evening, reception.", "Front desk speaking.")
ACKNOWLEDGING = ("I see.", "One moment.", "Noted.", "I'm listening.", "Would you like {} as well?")
CLOSING = ("Thank you for calling.", "Good night.", "Very well. Sleep well.")
LENGTHS = (
    "25 minutes",
    "50 minutes",
    "95 minutes",
    "a quarter of an hour",
    "half an hour",
    "three quarters of an hour",
    "an hour",
    "an hour and a quarter",
    "an hour and a half",
    "two hours",
    "two and a half hours",
)
NAMES = ("Ilse", "Tobiah", "Marisol", "Kwabena", "Yevgenia", "Anselm", "Noor", "Perrin", "Saoirse", "Daichi")
NOISES = ("sarcasm", "change of mind", "interleaved", "mixed")
PAIRS = 88


def rows(rng: Random) -> Iterator[dict[str, Any]]:
    ids = [f"N-{number}" for number in rng.sample(range(1000, 10000), 2 * PAIRS)]
    cases = []
    for pair in range(PAIRS):
        guest, other = rng.sample(NAMES, 2)
        call = Call(rng, guest, other, pair % (len(TOPICS) + 1), NOISES[pair % len(NOISES)])
        noisy, plain = call.transcripts()
        common = {"guest": guest, "transcript": noisy, "noise": call.noise, "twin": ids[2 * pair + 1]}
        cases.append({"call_id": ids[2 * pair], **common})
        cases.append(
            {"call_id": ids[2 * pair + 1], **common, "transcript": plain, "noise": "none", "twin": ""}
        )
    yield from sorted(cases, key=lambda case: case["call_id"])


def clock(minute: int) -> str:
    return f"{minute // 60 % 24:02}:{minute % 60:02}"


class Call:
    """``topic`` is that of the request left open; one past the last topic leaves none."""

    def __init__(self, rng: Random, guest: str, other: str, topic: int, noise: str) -> None:
        self.rng, self.guest, self.other, self.topic, self.noise = rng, guest, other, topic, noise
        self.start = rng.randrange(21 * 60, 25 * 60)
        self.decoys = rng.sample([each for each in range(len(TOPICS)) if each != topic], 9)

    def transcripts(self) -> tuple[str, str]:
        rng = self.rng
        noisy, plain = self.request()
        before, key, after = self.around(noisy)
        greeting, closing = ("Desk", rng.choice(GREETING)), ("Desk", rng.choice(CLOSING))
        before = [greeting, *self.padded(before)]
        said = [*before, *key, *self.padded(after), closing]
        times = [self.start]
        for _ in said[1:]:
            times.append(times[-1] + rng.choice((0, 0, 1, 1, 2)))
        key_time = times[len(before) + len(key) - 1]
        twin = [(self.start, greeting), (key_time, (self.guest, plain)), (times[-1], closing)]
        return self.written(list(zip(times, said, strict=True))), self.written(twin)

    def written(self, lines: list[tuple[int, Said]]) -> str:
        return "\n".join(f"[{clock(at)}] {speaker}: {words}" for at, (speaker, words) in lines)

    def phrase(self, forms: tuple[str, ...], part: int, topic: int | None = None) -> str:
        things = TOPICS[self.decoys.pop() if topic is None else topic][part]
        return self.rng.choice(forms).format(self.rng.choice(things.split("|")))

    def request(self) -> tuple[str, str]:
        """The deciding line, as the noisy call and the plain one word it."""
        if self.topic == len(TOPICS):
            return self.phrase(PRAISING, 2), "I only rang to say good night."
        wish = self.wish()
        if self.noise in ("sarcasm", "mixed") and self.rng.random() < 0.7:
            fault = self.phrase(("{}",), 1, self.topic)
            return self.rng.choice(SARCASTIC).format(fault) + wish, self.rng.choice(COMPLAINING).format(
                fault
            ) + wish
        complains = self.rng.random() < 0.15
        words = self.phrase(COMPLAINING if complains else ASKING, int(complains), self.topic) + wish
        return words, words

    def wish(self) -> str:
        rng, length = self.rng, self.rng.choice(LENGTHS)
        later = clock(self.start // 5 * 5 + rng.randrange(40, 200, 5))
        return rng.choice(
            (
                "",
                f" See to it in {length}.",
                f" In {length} would do.",
                f" Make it {length} before my call at {later}.",
                f" Ideally {length} after the film ends at {later}.",
            )
        )

    def around(self, words: str) -> tuple[list[Said], list[Said], list[Said]]:
        """What is said before the deciding line, that line, and what follows it."""
        rng, guest = self.rng, self.guest
        before: list[Said] = []
        key, after = [(guest, words)], []
        if self.noise in ("sarcasm", "mixed"):
            before.append((guest, self.phrase(PRAISING, 2)))
        if self.noise == "sarcasm" and self.topic < len(TOPICS):
            after.append((guest, self.phrase(SARCASTIC, 1)))
        if self.noise in ("change of mind", "mixed"):
            dropped, withdrawal = self.phrase(ASKING, 0) + self.wish(), rng.choice(WITHDRAWING)
            if self.topic < len(TOPICS) and rng.random() < 0.35:
                after += [(guest, f"{withdrawal} {dropped}"), (guest, rng.choice(RETURNING))]
            else:
                before += [(guest, dropped), (guest, withdrawal)]
        if self.noise in ("interleaved", "mixed"):
            before.insert(0, (self.other, self.phrase(ASKING, 0)))
            after.append((self.other, self.phrase(INTERRUPTING, 0)))
            if rng.random() < 0.45:
                key = [(self.other, words), (guest, rng.choice(ADOPTING))]
        return before, key, after

    def padded(self, said: list[Said]) -> list[Said]:
        lines = []
        for line in said:
            lines.append(line)
            if (roll := self.rng.random()) < 0.45:
                lines.append(("Desk", self.phrase(ACKNOWLEDGING, 0, self.decoys[0])))
            elif roll < 0.65:
                lines.append((self.rng.choice((self.guest, self.other)), self.rng.choice(CHATTER)))
        return lines
