"""The Dockerfile, and the CPU image."""

from infra.checks.manifests import output
from infra.checks.workloads import Workload
from infra.stack import REPOSITORY


def test_the_dockerfile_passes_hadolint():
    output("hadolint", "--failure-threshold=style", REPOSITORY / "infra/Dockerfile")


def test_the_demo_runs_without_root_or_torch_on_a_read_only_root(node):
    script = """
        test "$(id -u)" = 10001
        touch /var/tmp/file 2>&1 | grep "Read-only file system"
        python -c "import torch" 2>&1 | grep "No module named"
        fieldcast demo
    """
    demo = node.start(Workload("demo", "fieldcast", ["sh", "-ec", script], [], {}, {"/tmp": None}, True, 10))
    demo.finish()
    assert (node.folder / demo.id / "tmp/fieldcast-demo/forecast/map.png").read_bytes().startswith(b"\x89PNG")
