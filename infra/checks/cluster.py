"""A real Kubernetes API server, with no nodes and no controllers."""

import json
import subprocess
from contextlib import ExitStack, contextmanager

from infra.processes import LOOPBACK, Process, free_port


@contextmanager
def api_server(folder, certificates):
    """Yield the kubeconfig of an empty cluster."""
    folder.mkdir(exist_ok=True)
    clients, peers, port = f"http://{LOOPBACK}:{free_port()}", f"http://{LOOPBACK}:{free_port()}", free_port()
    (folder / "tokens").write_text("check,admin,1,system:masters\n")
    pem = certificates / "server.pem"
    etcd = [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}"]
    server = [
        *(f"--etcd-servers={clients}", f"--bind-address={LOOPBACK}", f"--secure-port={port}"),
        *(f"--{name}-file={pem}" for name in ("tls-cert", "tls-private-key")),
        *(f"--service-account-{name}-file={pem}" for name in ("key", "signing-key")),
        *("--service-account-issuer=https://kubernetes.invalid", "--token-auth-file=tokens"),
        *("--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"),
    ]
    cluster = {"server": f"https://{LOOPBACK}:{port}", "certificate-authority": str(certificates / "ca.pem")}
    parts = {"cluster": cluster, "user": {"token": "check"}, "context": {"cluster": "check", "user": "check"}}
    named = {f"{kind}s": [{"name": "check", kind: part}] for kind, part in parts.items()}
    (config := folder / "kubeconfig").write_text(json.dumps(named | {"current-context": "check"}))
    with ExitStack() as started:
        for program, options in (("etcd", etcd), ("kube-apiserver", server)):
            started.callback((process := Process([program, *options], folder / f"{program}.log")).kill)
            process.launch()
        ready = ["kubectl", f"--kubeconfig={config}", "get", "--raw=/readyz"]
        process.wait_until(
            lambda: subprocess.run(ready, capture_output=True).returncode == 0, "start of the API server"
        )
        yield config
