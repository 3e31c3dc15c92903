import asyncio
import math
from dataclasses import replace

import pytest

from coterie.runtime.models.seam import Priority
from coterie.runtime.routing import router as router_module
from coterie.runtime.routing.seam import AgentProfile
from coterie.runtime.routing.wording import gist
from coterie.storage.errors import CoterieError
from tests.bench.routing_suites import written
from tests.support.routing import ASTRONOMER, CHEF, MECHANIC, TEAM, chat
from tests.support.scripted import ScriptedModel

CLOSE_CALL = "The pan is leaking oil"


class Knowing(ScriptedModel):
    """Knows the agent for each example and each of `answers`, or else says `guess`."""

    def __init__(self, agents=TEAM, answers=None, guess="none"):
        super().__init__()
        known = {text: agent.name for agent in agents for text in agent.examples} | (answers or {})
        self.known = {gist(text): agent for text, agent in known.items()}
        self.guess = guess
        self.scored = []

    async def score(self, request, labels):
        self.scored.append(request)
        text = request.messages[-1].text.split("Message: ")[1]
        return [0.0 if label == self.known.get(text, self.guess) else -9.0 for label in labels]


async def runner_up(router):
    return "mechanic" if (await router.route(CLOSE_CALL)).agent == "chef" else "chef"


async def test_a_strong_model_raises_accuracy_and_is_asked_only_on_close_calls(make_router):
    team = written("everyday")
    router = make_router(team.agents)
    model = Knowing(team.agents, {case.text: case.agent for case in team.cases})
    await router.calibrate(model)
    assert len(model.scored) == 25  # Enough to prove 90%.
    model.scored.clear()

    async def mistakes(model):
        routes = [await router.route(case.text, case.history, model) for case in team.cases]
        return {c for c, r in zip(team.cases, routes, strict=True) if not c.accepts(r.agent)}

    alone, together = await mistakes(None), await mistakes(model)
    assert together < alone
    assert len(together) <= len(alone) * 2 / 3
    assert len(model.scored) < len(team.cases) / 3


async def test_a_model_has_no_say_until_it_is_measured(router):
    other = await runner_up(router)
    model = Knowing(answers={CLOSE_CALL: other})
    assert await router.route(CLOSE_CALL, model=model) == await router.route(CLOSE_CALL)
    assert model.scored == []
    await router.calibrate(model)
    assert {request.priority for request in model.scored} == {Priority.IDLE}
    route = await router.route(CLOSE_CALL, model=model)
    assert (route.agent, route.reason) == (other, "A close call, which the model settled.")


async def test_a_weak_model_is_dismissed_early_and_never_asked(router):
    model = Knowing(agents=[], guess="chef")
    await router.calibrate(model)
    assert len(model.scored) == 8
    model.scored.clear()
    assert await router.route(CLOSE_CALL, model=model) == await router.route(CLOSE_CALL)
    assert model.scored == []


async def test_a_strong_model_survives_missing_the_hardest_example(make_router):
    agents = [replace(a, examples=tuple(f"{a.name} {n}" for n in range(16))) for a in TEAM[:2]]
    router, model = make_router(agents), Knowing(agents)
    score = model.score

    async def miss_the_first(request, labels):
        scores = await score(request, labels)
        return [-s for s in scores] if len(model.scored) == 1 else scores

    model.score = miss_the_first
    await router.calibrate(model)
    assert list(router.skill(model).outcomes.values()) == [False] + [True] * 31
    assert router.skill(model).trust


async def test_a_team_without_examples_gives_the_model_no_say(make_router):
    router, model = make_router([ASTRONOMER]), Knowing()
    await router.calibrate(model)
    assert router.skill(model).trust is None


async def test_the_measure_is_kept_for_that_model_and_team_only(make_router, tmp_path):
    model = Knowing()
    await make_router(folder=tmp_path).calibrate(model)
    model.scored.clear()
    later = make_router(folder=tmp_path)
    await later.calibrate(model)
    assert later.skill(model).trust
    assert model.scored == []
    edited = [replace(CHEF, description="Bakes."), MECHANIC, ASTRONOMER]
    assert make_router(edited, folder=tmp_path).skill(model).trust is None
    model.fingerprint = "other weights"
    assert later.skill(model).trust is None


async def test_a_cancelled_measure_resumes_and_never_holds_up_a_route(make_router, tmp_path):
    model, stalled = Knowing(), asyncio.Event()
    score = model.score

    async def stall_at_the_fourth(request, labels):
        if len(model.scored) == 3:
            stalled.set()
            await asyncio.Event().wait()
        return await score(request, labels)

    model.score = stall_at_the_fourth
    router = make_router(folder=tmp_path)
    measuring = asyncio.create_task(router.calibrate(model))
    await stalled.wait()
    assert await router.route(CLOSE_CALL, model=model) == await router.route(CLOSE_CALL)
    measuring.cancel()
    await asyncio.wait([measuring])
    model.score = score
    await make_router(folder=tmp_path).calibrate(model)
    assert len({r.messages for r in model.scored}) == len(model.scored) == 12


async def dies(request, labels):
    raise CoterieError("The engine stopped.")


async def hangs(request, labels):
    await asyncio.Event().wait()


async def babbles(request, labels):
    return [math.nan] * len(labels)


@pytest.mark.parametrize("score", [dies, hangs, babbles])
async def test_a_failing_model_leaves_the_embeddings_answer(router, score, monkeypatch, caplog):
    monkeypatch.setattr(router_module, "SECOND_OPINION_TIMEOUT_S", 0.01)
    model = Knowing()
    await router.calibrate(model)
    model.score = score
    assert await router.route(CLOSE_CALL, model=model) == await router.route(CLOSE_CALL)
    assert "the classifier failed" in caplog.text


async def test_the_embeddings_setting_never_uses_the_model(make_router):
    router, model = make_router(classifier="embeddings"), Knowing()
    await router.calibrate(model)
    await router.route(CLOSE_CALL, model=model)
    assert model.scored == []


@pytest.mark.parametrize(("guess", "agent"), [("astronomer", "astronomer"), ("none", None)])
async def test_the_model_setting_lets_it_decide_alone(make_router, guess, agent):
    model = Knowing(agents=[], guess=guess)
    history = chat(("mechanic", "Help", "Check the tyres."))
    route = await make_router(classifier="model").route("How do I bake bread?", history, model)
    assert route.agent == agent
    assert "in mechanic: Check the tyres." in model.scored[0].messages[-1].text


async def test_a_name_does_not_win_by_starting_another(make_router):
    agents = [AgentProfile(name, "Sells.") for name in ("sales", "sales east", "none")]
    chances = {"sales": 0.9, "sales east": 0.8, "none": 0.05, "no none": 0.05}
    model = ScriptedModel(scorer=lambda _, labels: [math.log(chances[name]) for name in labels])
    route = await make_router(agents, "model").route("A quote, please", model=model)
    assert (route.agent, route.confidence) == ("sales east", pytest.approx(0.8))


async def test_a_real_model_scores_names_in_any_script(make_router, tiny_model):
    agents = [CHEF, replace(MECHANIC, name="механик"), replace(ASTRONOMER, name="天文学者")]
    router = make_router(agents, "model")
    routes = [await router.route(text, model=tiny_model) for text in ("Bake a pie", "Fix my car")]
    assert routes[0].confidence != routes[1].confidence
    assert routes[0] != await router.route("Bake a pie")


async def test_a_real_weak_model_is_measured_and_does_no_harm(router, tiny_model):
    await router.calibrate(tiny_model)
    assert len(router.skill(tiny_model).outcomes) >= 8
    assert await router.route(CLOSE_CALL, model=tiny_model) == await router.route(CLOSE_CALL)
