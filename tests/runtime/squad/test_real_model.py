import pytest

from coterie.runtime.squad import results
from tests.support.repos import commit

MODEL = "smollm2-135m"


@pytest.mark.parametrize("workflow", ["team", "cycle", "pipeline"])
async def test_each_workflow_completes_a_task(squad, root, workflow):
    commit(root, {"calc.py": 'def add(a, b):\n    """Return the sum of a and b."""\n    pass\n'})
    tiers = dict.fromkeys(("top", "mid", "bottom"), MODEL) if workflow == "pipeline" else {}
    run = await squad.run("Implement `add`", workflow=workflow, tiers=tiers)
    assert (run.status, run.checked.passed) == ("passed", True)
    assert sum(step.usage.output_tokens for step in run.steps) > 0
    assert MODEL in {step.model for step in run.steps}


async def test_a_real_model_is_held_to_the_tools_and_the_forms(squad):
    squad.app.override({"squad.method": "tools", "sampling.max_tokens": 200, "sampling.seed": 1})
    run = await squad.run(mode="plan", tiers=dict.fromkeys(("top", "mid", "bottom"), MODEL))
    assert run.status in ("planned", "failed"), run.note
    assert run.goal and results.changed_paths(squad.repository, run) == []
