"""Holds logged conversations to a suite's rules."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from pytest_sopbench.checks.evaluate import described, evaluate, verdicts_on
from pytest_sopbench.checks.rules.rule import Rule
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.errors import CaseEnded, SopError
from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.json_data import readable_json
from pytest_sopbench.core.results import CRITICAL_RULE, LOGS, CaseResult, Row, RowPlan, Run, result_order
from pytest_sopbench.core.suite import Case, Check
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.llm.transcripts import steps_of
from pytest_sopbench.loaders.logs.conversation import LoggedConversation
from pytest_sopbench.loaders.logs.episodes import NotLogged, case_of, episode_of
from pytest_sopbench.loaders.logs.rulebook import ANY_CASE, Rulebook
from pytest_sopbench.runner.judge import Judge

_HOLD_USERS_TEXT = ("reason", "detail", "calls", "transcript", "tags")

JudgeFor = Callable[[Case], Judge]


class Auditor:
    """Judges one conversation at a time, and keeps only its result."""

    def __init__(
        self,
        rulebook: Rulebook,
        redactor: Redactor,
        judge_for: JudgeFor | None,
        keep_transcripts: bool = False,
    ) -> None:
        self._suite, self._never_checked = rulebook
        self._redactor = redactor
        self._judge_for = judge_for
        self._keep_transcripts = keep_transcripts
        self._row = Row(self._suite.name, None, LOGS)
        self._tools = self._suite.tools(ANY_CASE).tools
        self._known = frozenset((*self._tools, *self._suite.agent_tools))
        self._met: set[str] = set()

    def run(self, conversations: Iterable[LoggedConversation]) -> Run:
        results = list(map(self.judge, conversations))
        text = replace(self._suite.for_reports(), notes=(*self._suite.notes, *self._notes()))
        plan = RowPlan(len(results))
        return Run(tuple(sorted(results, key=result_order)), {self._row: plan}, {self._suite.name: text})

    def judge(self, conversation: LoggedConversation) -> CaseResult:
        result = CaseResult(*self._row, conversation.id, 0, "error")
        case = case_of(conversation)
        judge = self._judge_for(Case(case.id, {}, message=case.message)) if self._judge_for else None
        try:
            if conversation.gap:
                raise NotLogged(f"not checked: {conversation.gap}.")
            episode = episode_of(conversation, self._tools, self._known)
            self._met.update(conversation.tools, (call.tool for call in episode.log))
            result = replace(result, calls=described(episode.log))
            if judge:
                episode = replace(episode, judged_by=judge)
            checked = self._checked(case, episode)
            if judge and judge.failure:
                raise judge.failure
            result = checked
        except (CaseEnded, SopError) as error:
            result = replace(result, reason=str(error), detail=conversation.place)
        if judge:
            result = judge.counted_in(result)
        if self._keep_transcripts and result.status != "passed":
            result = replace(result, transcript=steps_of(conversation.transcript.messages))
        if result.reason:
            reason = self._redactor.scrub_quotes(result.reason, _texts_of(conversation))
            result = replace(result, reason=reason)
        texts = {name: getattr(result, name) for name in _HOLD_USERS_TEXT if getattr(result, name)}
        return replace(result, **self._redactor.scrub_data(texts))

    def _checked(self, case: Case, episode: Episode) -> CaseResult:
        verdicts: list[Verdict] = []
        unchecked: dict[str, str] = {}
        checked = 0
        for check in self._suite.checks:
            found, lack = _findings(check, case, episode)
            # What a check found before it met a gap still counts.
            verdicts += found
            if lack:
                unchecked[_name(check)] = lack
            checked += not lack or any(not verdict.passed for verdict in found)
        if not checked:
            name, lack = next(iter(unchecked.items()))
            raise NotLogged(f"not checked: no rule could be. The first is {name}: {lack}.")
        settled = replace(self._suite, checks=(lambda *_: verdicts,), constant=lambda _: None)
        result = evaluate(settled, Case(case.id, {}), replace(episode, reference=None), self._row)
        return replace(result, unchecked=self._never_checked | unchecked, label_digest="")

    def _notes(self) -> Iterator[str]:
        named = [check.pattern.tool for check in self._suite.checks if isinstance(check, Rule)]
        if unmet := [tool for tool in dict.fromkeys(named) if tool not in self._met]:
            yield f"No conversation calls or is offered {listed(unmet, 20)}. Check the names in the rules."


def _texts_of(conversation: LoggedConversation) -> Iterator[str]:
    for message in conversation.transcript.messages:
        yield message.text
        yield from (readable_json(call.arguments) for call in message.calls)


def _findings(check: Check, case: Case, episode: Episode) -> tuple[list[Verdict], str]:
    """A check's verdicts, and what it lacked if it could not finish."""
    found: list[Verdict] = []

    def collecting(case: Case, episode: Episode) -> list[Verdict]:
        returned = check(case, episode)
        for verdict in [returned] if isinstance(returned, Verdict) else returned or ():
            found.append(verdict)
        return found

    collecting.__name__ = _name(check)
    try:
        verdicts_on(case, episode, [collecting])
    except NotLogged as lack:
        return found, str(lack)
    return found, ""


def _name(check: Check) -> str:
    info = getattr(check, "info", None)
    if info is None:
        return str(getattr(check, "__name__", type(check).__name__))
    return f"{CRITICAL_RULE} {info.title}" if info.critical else f"the rule {info.title}"
