"""Inspect's own checks of a sandbox, and a task."""

import pytest
from cordon_sandbox.inspect_provider import CordonConfig, CordonSandboxEnvironment
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util._sandbox import self_check


@pytest.mark.slow  # It waits for 14 seconds.
@pytest.mark.anyio
async def test_the_self_check_passes(debian):
    checks = [check for name, check in vars(self_check).items() if name.startswith("test_")]
    assert len(checks) >= 44
    made = await CordonSandboxEnvironment.sample_init("check", CordonConfig(image=debian), {})
    try:
        for check in checks:
            await check(made["default"])
    finally:
        await CordonSandboxEnvironment.sample_cleanup("check", None, made, False)


def test_a_task_runs_with_a_mock_model(debian, tmp_path):
    (tmp_path / "config/cordon/config.yml").open("a").write(f"\nimage: {debian}")

    def answer(messages, *_):
        if messages[-1].role == "tool":
            return ModelOutput.from_content("mock", messages[-1].text)
        return ModelOutput.for_tool_call(
            "mock", "bash", {"command": "cat note /etc/set-up; id -un"}
        )

    task = Task(
        dataset=[
            Sample(
                "Read.",
                target=f"{n}up\nroot",
                files={"note": f"data:text/plain;base64,{coded}"},
                setup="echo up > /etc/set-up",
            )
            for n, coded in (("a", "YQ=="), ("b", "Yg=="))
        ],
        solver=[use_tools(bash()), generate()],
        scorer=includes(),
        sandbox="cordon",
    )
    model = get_model("mockllm/model", custom_outputs=answer)
    (log,) = eval(task, model=model, log_dir=str(tmp_path / "logs"), display="none")
    assert log.status == "success", log.error
    assert log.results.scores[0].metrics["accuracy"].value == 1
