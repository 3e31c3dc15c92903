"""The entries that each stage of the pipeline adds to the log. Blocks."""

import time

from coterie.runtime.squad.engine import Engine
from coterie.runtime.squad.records import log
from coterie.runtime.squad.state import Goal, Step
from coterie.tools.repo.checks import Checked

_CHECKS_PASS = "The checks pass"


class Logbook:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._run, self._files = engine, engine.run, engine.desk.files

    def open(self, goal: Goal, step: Step) -> None:
        archived = log.archive(self._files)
        step.activity.append(
            f"Moved the last log to {archived}" if archived else "There was no log"
        )
        criteria = enumerate((_CHECKS_PASS, *goal.criteria), 1)
        self._add(
            "Goal — Locked",
            {
                "Run": self._run.id,
                "Attended": _yes(self._engine.attended),
                "Audit": "no",
                "Goal": goal.text,
                "Acceptance criteria": [f"AC{number}: {text}" for number, text in criteria],
                "Out of scope": "none",
                "Assumptions": "; ".join(goal.assumptions),
            },
            "Accept" if self._run.mode == "accept" else "Recon",
        )

    def recon(self, step: Step) -> None:
        notes = [line.removeprefix("- ") for line in step.text.split("\n")[1:] if line.strip()]
        lists = {"Checks": _results(self._run.checked), "Map": notes}
        empty: log.Fields = dict.fromkeys(("Callers", "Tests", "Invariants", "Open for the PM"), ())
        self._add("Recon", {**self._stage(step), **lists, **empty}, "Plan")

    def plan(self, step: Step) -> None:
        if plan := step.plan:
            orders = [
                f"WO-{n}: {t.title} ({', '.join(t.files)})" for n, t in enumerate(plan.todos, 1)
            ]
            fields: log.Fields = {
                **self._stage(step),
                "Classification": plan.judgment,
                "High-stakes": self._stakes,
                "Totals": f"work orders {len(orders)}",
                "Spec": plan.approach,
                "Work orders": orders,
                "Checks": [f"`{check}`" for check in self._run.checks],
            }
            self._add("PM — Plan", fields, "Executor")

    def executor(self, order: int, step: Step) -> None:
        if self._run.mode != "full" and order < len(self._run.grants):
            grant = {"Type": "grant", "Covers": f"{self._revision} WO-{order + 1}"}
            self._add(
                "Decision",
                {**grant, "User's words": f'"{self._run.grants[order]}"'},
                "Executor",
                order,
            )
        if step.outcome == "refused" or step.delegated:
            refusal = [f"[{step.member}] {step.text}"] * (step.outcome == "refused")
            self._add(
                "Delegated — Executor", {"Results": [*step.delegated, *refusal]}, "Executor", order
            )
        if step.outcome != "refused":
            fields: log.Fields = {
                **self._stage(step),
                "Plan": f"{self._revision}, work order WO-{order + 1}",
                "Tasks": step.text,
                "Files changed": ", ".join(step.files),
                "Checks": ["run at Accept"],
                "Deviations": "none",
                "For acceptance": [],
                "Commit": "the one that adds this entry",
            }
            self._add("Executor", fields, "Accept", order)

    def review(self, step: Step) -> None:
        fields: log.Fields = {
            "Agent": f"orchestrator ({step.model})",
            "Result": "upheld" if step.ok else "held",
            "Tested": self._tested,
            "Checked": step.activity,
            "Risks": [f"{finding.severity} {finding.text}" for finding in step.findings],
            "Decisions after lock": [],
        }
        self._add("High-stakes review", fields, "Accept")

    def verdict(self, checked: Checked, closes: bool, step: Step) -> None:
        goal = self._run.goal
        passing = (
            "met" if checked.passed else "not met" if closes and checked.results else "not checked"
        )
        table = [f"| AC1 | {passing} | reproduced | {_cell(checked.summary)} |"]
        for number, criterion in enumerate(goal.criteria if goal else (), 2):
            found = next((f for f in step.findings if f.text.endswith(f": {criterion}")), None)
            result = found.text.partition(":")[0].lower() if found else "not checked"
            table.append(
                f"| AC{number} | {result} | inspected | {_cell(found.evidence if found else '')} |"
            )
        head = ["| Criterion | Result | How | Evidence |", "|---|---|---|---|"]
        target = log.archive_target(self._files) if closes and step.ok else ""
        fields: log.Fields = {
            **self._stage(step),
            "High-stakes": self._stakes,
            **({"Rerun": step.rerun} if step.rerun else {}),
            "Tested": self._tested,
            "": [*head, *table, *(f"- {line}" for line in _results(checked))],
            "Regressions": "; ".join(
                f.text for f in step.findings if f.severity == "CRITICAL" and f.path
            ),
            "Outside scope": "none",
            "Executor points": "none",
            **({"Archive target": target} if target else {}),
        }
        fails = sum(each.rerun is not None for each in self._run.current_steps)
        over = target or fails >= 3 or self._run.mode == "accept"
        self._add(
            "PM — PASS" if step.ok else "PM — FAIL",
            fields,
            "none" if over else step.rerun or "Executor",
        )
        if target:
            log.archive(self._files, target)

    @property
    def _stakes(self) -> str:
        return _yes(bool(self._run.goal and self._run.goal.high_stakes))

    @property
    def _revision(self) -> str:
        return f"r{sum(step.plan is not None for step in self._run.current_steps)}"

    @property
    def _tested(self) -> str:
        return f"{(self._run.head or '')[:12]}, working tree clean"

    def _stage(self, step: Step) -> log.Fields:
        steps = self._run.current_steps
        same = [
            s
            for s in steps
            if (s.stage, s.title) == (step.stage, step.title) and s.outcome != "refused"
        ]
        fields = {"Agent": f"{step.member} ({step.model})", "Attempt": str(max(len(same), 1))}
        failed = [s for s in steps if s.rerun and s.key != step.key]
        if len(same) > 1 and failed:
            fields["Answers"] = f"PM — FAIL {log.timestamp(failed[-1].started)}"
        return fields

    def _add(
        self, heading: str, fields: log.Fields, following: str, order: int | None = None
    ) -> None:
        """Each entry is followed by a status."""
        run, planned = self._run, self._revision != "r0"
        scope = "all" if order is None else f"WO-{order + 1}"
        granted = f"{self._revision} {scope}, per Decision {log.timestamp(run.steps[-1].started)}"
        grant = (
            "all revisions, full-mode request"
            if run.mode == "full"
            else "none"
            if order is None
            else granted
        )
        status = {
            "Run": run.id,
            "Mode": run.mode,
            "Worktree": run.branch or "",
            "Base": run.base or "",
            "Plan": f"{self._revision}, work order {scope}" if planned else "none",
            "Grant": grant,
            "Next": following,
            "Stop": "none",
        }
        log.append(self._files, heading, run.steps[-1].started, fields)
        log.append(self._files, "Status", time.time(), status)


def _results(checked: Checked | None) -> list[str]:
    return [ran.summary for ran in (checked.results if checked else ())]


def _cell(text: str) -> str:
    return text.replace("|", "\\|") or "none"


def _yes(value: bool) -> str:
    return "yes" if value else "no"
