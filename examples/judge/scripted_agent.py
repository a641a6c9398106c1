"""No model: it says the reply that transcripts.py holds for the ticket."""

from transcripts import TRANSCRIPTS


def agent(task):
    return TRANSCRIPTS[int(task.inputs["ticket"]) - 1].reply
