"""The teams and cases that the routing benchmark and the fit of its weights share."""

import json
import random
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from coterie.app.wiring import Coterie
from coterie.runtime.agents.library import REPO
from coterie.runtime.routing.cases import read_agents
from coterie.runtime.routing.seam import AgentProfile, Utterance

WRITTEN = Path(__file__).with_name("routing_cases")


@dataclass(frozen=True)
class Case:
    text: str
    history: tuple[Utterance, ...]
    agent: str | None
    held_out: bool  # Every second case, or chat, plays no part in the fit.

    def accepts(self, agent):
        """The general agent also answers what no agent fits."""
        return agent == self.agent or (agent, self.agent) == (None, "general")

    @property
    def kind(self):
        if self.agent is None:
            return "out of scope"
        if not self.history:
            return "first"
        return "follow-up" if self.history[-1].agent == self.agent else "switch"


@dataclass(frozen=True)
class Team:
    agents: list[AgentProfile]
    cases: list[Case]


def suites(data: Path | None) -> dict[str, list[Team]]:
    """Each folder of `data` as it is and reshaped, then the cases kept beside this file."""
    found = {}
    for agents_file in sorted(data.glob("*/agents.json")) if data else []:
        team = _published(agents_file.parent)
        for shape, teams in _reshaped(team, random.Random(0)).items():
            found[agents_file.parent.name + shape] = teams
    found |= {path.stem: [written(path.stem)] for path in sorted(WRITTEN.glob("*.yaml"))}
    return found | {"specialists, beside the built-in team": [_joined(found)]}


def _joined(found):
    """The general agent's cases are left out, as a specialist may rightly take many of them."""
    [added], [everyday], [crossing] = (found[n] for n in ("specialists", "everyday", "crossing"))
    first = [case for case in (*everyday.cases, *crossing.cases) if not case.history]
    theirs = [replace(case, agent=case.agent or "general") for case in added.cases]
    others = [case for case in first if case.agent != "general"]
    return Team(everyday.agents + added.agents, theirs + others)


def written(name: str) -> Team:
    content = yaml.safe_load((WRITTEN / f"{name}.yaml").read_text(encoding="utf-8"))
    fields = content.get("agents") or [
        {"name": agent.name, "description": agent.description, "examples": agent.examples}
        for agent in Coterie().agents.roster().definitions
        if agent.name != REPO  # It joins the team only while a repository is open.
    ]
    unseen = content.get("held_out", False)
    cases = [
        Case(text, (), agent, unseen or number % 2 == 1)
        for agent, texts in content["first"].items()
        for number, text in enumerate(texts)
    ]
    for number, chat in enumerate(content["chats"]):
        history = ()
        for agent, text, reply in chat:
            cases.append(Case(text, history, agent, unseen or number % 2 == 1))
            history += (Utterance("user", text, agent), Utterance("assistant", reply, agent))
    return Team([AgentProfile(**agent) for agent in fields], cases)


def _published(folder):
    rows = map(json.loads, (folder / "cases.jsonl").read_text(encoding="utf-8").splitlines())
    cases = [
        Case(row["text"], tuple(Utterance(**u) for u in row["history"]), row["agent"], n % 2 == 1)
        for n, row in enumerate(rows)
    ]
    return Team(read_agents(folder / "agents.json"), cases)


def _reshaped(team, rng):
    def cut(agent, count):
        return replace(agent, examples=tuple(rng.sample(agent.examples, count)))

    def mixed(parity):
        agents = [cut(a, 0) if n % 2 == parity else a for n, a in enumerate(team.agents)]
        return Team(agents, team.cases)

    def small(size, counts):
        agents = [cut(agent, rng.choice(counts)) for agent in rng.sample(team.agents, size)]
        names = {agent.name for agent in agents}
        inside = [case for case in team.cases if case.agent in names]
        # Requests for the agents that were left out are now out of scope, and hard ones.
        outside = [c for c in team.cases if c.agent not in names and c.kind != "follow-up"]
        strays = [replace(case, agent=None) for case in rng.sample(outside, len(inside) // 6)]
        return Team(agents, inside + strays)

    return {
        "": [team],
        ", 3 examples": [Team([cut(agent, 3) for agent in team.agents], team.cases)],
        ", descriptions only": [Team([cut(agent, 0) for agent in team.agents], team.cases)],
        ", half with examples": [mixed(0), mixed(1)],
        ", 4 agents": [small(4, [5, 10]) for _ in range(6)],
        ", 3 agents with few examples or none": [small(3, [0, 2, 4]) for _ in range(8)],
    }
