"""Every overlay and component, on a real API server that runs no pods."""

import json
from collections import defaultdict

import pytest
from cloudcoil.models.keda import v1alpha1 as keda
from cloudcoil.models.prometheus_operator import v1 as operator

from fieldcast_services.diagnosis.variables import known_variables
from fieldcast_services.runtime.catalogue import SERVICES, SINKS
from fieldcast_services.runtime.regions import load_regions
from infra.checks.cluster import api_server
from infra.checks.manifests import COMPONENTS, K8S, OVERLAYS, controllers, of_kind, output, render, selects
from infra.checks.workloads import from_kubernetes

CUSTOM = {
    "ScaledObject": keda.ScaledObject,
    "TriggerAuthentication": keda.TriggerAuthentication,
    "PodMonitor": operator.PodMonitor,
    "PrometheusRule": operator.PrometheusRule,
}
CHOICES = {"alone": [], **{name: [name] for name in COMPONENTS}, "all": COMPONENTS}


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory, certificates):
    with api_server(tmp_path_factory.mktemp("cluster"), certificates) as config:

        def kubectl(*arguments, objects=None):
            command = ["kubectl", f"--kubeconfig={config}", f"--cache-dir={config.parent}", "--warnings-as-errors"]
            listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
            return output(*command, *arguments, *(["-f-"] if objects else []), input=listed)

        kubectl("apply", objects=[definition(model) for model in CUSTOM.values()])
        kubectl("wait", "--for=condition=Established", "crd", "--all")
        kubectl("apply", "--server-side", objects=[*of_kind(render("dev"), "Namespace").values()])
        # The controller manager would make it.
        kubectl("create", "serviceaccount", "default", "--namespace=fieldcast")
        yield kubectl


def definition(model):
    """It takes any content. That is checked against the model, which is generated from the project's own definition."""
    kind, (group, version) = model.model_fields["kind"].default, model.model_fields["api_version"].default.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def pod_of(controller):
    """The standard is enforced on pods, and only warned of on what makes them."""
    spec = controller["spec"]["template"]["spec"]
    claims = [claim["metadata"]["name"] for claim in controller["spec"].get("volumeClaimTemplates", [])]
    volumes = spec["volumes"] + [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    metadata = {"name": controller["metadata"]["name"], "namespace": controller["metadata"]["namespace"]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec | {"volumes": volumes}}


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_api_server_takes_it_and_admits_its_pods(kubectl, overlay, choice):
    objects = render(overlay, CHOICES[choice])
    try:
        kubectl("apply", "--server-side", "--validate=strict", objects=objects)
        kubectl("create", "--dry-run=server", objects=[*map(pod_of, controllers(objects).values())])
    finally:
        own = [each for each in objects if each["kind"] != "Namespace"]
        kubectl("delete", "--wait=false", "--ignore-not-found", objects=own)


def test_the_api_server_refuses_a_pod_that_may_run_as_root(kubectl):
    pod = pod_of(controllers(render("dev"))["kafka"])
    del pod["spec"]["securityContext"]["runAsNonRoot"]
    with pytest.raises(AssertionError, match=r"forbidden: violates PodSecurity .restricted"):
        kubectl("create", "--dry-run=server", objects=[pod])


@pytest.fixture(scope="module")
def everything():
    return render("production", COMPONENTS)


@pytest.mark.parametrize("kind", CUSTOM)
def test_custom_resources_have_only_fields_of_their_schema(everything, kind):
    found = of_kind(everything, kind)
    assert found
    for each in found.values():
        read = CUSTOM[kind].model_validate(each)
        assert read.model_dump(mode="json", by_alias=True, exclude_unset=True) == each


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_service_has_a_workload_that_sets_only_variables_that_are_read(overlay):
    workloads = from_kubernetes(
        render(overlay, COMPONENTS), {name: defaultdict(str) for name in ("s3", "kafka", "api", "senslog", "webhook")}
    )
    own = {name: each for name, each in workloads.items() if "fieldcast" in each.image}
    assert own.keys() == {*SERVICES, *SINKS, "api", "monitor", "topics", "backfill"}
    assert all(each.read_only for each in workloads.values())
    given = {name for each in own.values() for name in each.variables}
    assert given - known_variables() == {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "SHARDS"}
    assert load_regions([K8S / "overlays" / overlay / "regions"])


def test_policies_select_pods_and_let_through_the_ports_in_use(everything):
    pods = {name: each["spec"]["template"] for name, each in controllers(everything).items()}

    def selected(selector):
        return {name for name, pod in pods.items() if selects(selector, pod["metadata"]["labels"])}

    def allowed(name, way):
        policies = [each["spec"] for each in of_kind(everything, "NetworkPolicy").values()]
        rules = [rule for each in policies if name in selected(each["podSelector"]) for rule in each.get(way, [])]
        return {port["port"] for rule in rules for port in rule["ports"]}

    (settings,) = (each for name, each in of_kind(everything, "ConfigMap").items() if name.startswith("settings-"))
    kafka = int(settings["data"]["FIELDCAST_KAFKA_SERVERS"].rpartition(":")[2])
    for name, pod in pods.items():
        assert {port["containerPort"] for port in pod["spec"]["containers"][0].get("ports", [])} <= allowed(
            name, "ingress"
        )
        assert {53, 443, kafka} <= allowed(name, "egress")
    budgets = of_kind(everything, "PodDisruptionBudget").values()
    assert set().union(*(selected(each["spec"]["selector"]) for each in budgets)) == {
        *of_kind(everything, "ScaledObject"),
        "api",
    }
    (rule,) = of_kind(everything, "Ingress")["api"]["spec"]["rules"]
    backend = rule["http"]["paths"][0]["backend"]["service"]
    assert backend["port"]["name"] == of_kind(everything, "Service")[backend["name"]]["spec"]["ports"][0]["name"]


def test_the_gpu_goes_to_inference_and_training_whatever_the_order_of_the_components():
    for components in (COMPONENTS, COMPONENTS[::-1]):
        pods = {name: each["spec"]["template"]["spec"] for name, each in controllers(render("dev", components)).items()}
        on_gpu = {name for name, pod in pods.items() if "nvidia.com/gpu" in pod["containers"][0]["resources"]["limits"]}
        assert on_gpu == {name for name, pod in pods.items() if "gpu" in pod["containers"][0]["image"]}
        assert on_gpu == {"backbone-inference", "trainer"}
