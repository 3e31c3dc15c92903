import pytest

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
