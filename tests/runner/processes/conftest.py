import pytest
from support.programs import DESK, GLUE, PROGRAM, RULE, SERVICE, looks_it_up


@pytest.fixture
def desk(project):
    """Two cases with a rule on the agent's own tool, and that agent as a program and as a service."""
    project.suite(cases=2, toml=RULE)
    for name, text in {"desk": DESK, "agent": PROGRAM, "app": SERVICE, "glue": GLUE}.items():
        project.write(f"{name}.py", text)
    project.server.script = looks_it_up
    return project
