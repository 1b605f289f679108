"""The plain recipe: start both servers, wait for /readyz, create and await the CRDs, dry-run each file."""
import os
import socket
import ssl
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from workloads import manifest_files

LOOKUP_PLUGINS = "NamespaceLifecycle,PodSecurity,ServiceAccount,Priority,RuntimeClass"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def await_ready(url, token, servers):
    request = urllib.request.Request(f"{url}/readyz", headers={"Authorization": f"Bearer {token}"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                         urllib.request.HTTPSHandler(context=ssl._create_unverified_context()))
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline and all(server.poll() is None for server in servers):
        try:
            return opener.open(request, timeout=5).close()
        except OSError:
            time.sleep(0.05)
    raise SystemExit("the plain recipe's server did not start")


def run(tools, crds, manifests):
    """Returns each phase's seconds, and how many files kubectl refused."""
    phases, servers, last = {}, [], time.monotonic()

    def finished(phase):
        nonlocal last
        phases[phase], last = time.monotonic() - last, time.monotonic()

    with tempfile.TemporaryDirectory() as folder:
        quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL,
                 "env": {"HOME": folder, "PATH": os.environ["PATH"]}}
        token, etcd, peer, port = os.urandom(16).hex(), free_port(), free_port(), free_port()
        Path(folder, "tokens").write_text(f"{token},admin,admin,system:masters\n")
        subprocess.run("openssl ecparam -name prime256v1 -genkey -noout -out key".split(), check=True, **quiet)
        url = f"https://127.0.0.1:{port}"
        kubectl = [tools / "kubectl", f"--server={url}", f"--token={token}", "--insecure-skip-tls-verify"]
        try:
            servers.append(subprocess.Popen([
                tools / "etcd", "--unsafe-no-fsync", f"--listen-client-urls=http://127.0.0.1:{etcd}",
                f"--advertise-client-urls=http://127.0.0.1:{etcd}", f"--listen-peer-urls=http://127.0.0.1:{peer}"], **quiet))
            servers.append(subprocess.Popen([
                tools / "kube-apiserver", f"--etcd-servers=http://127.0.0.1:{etcd}", f"--secure-port={port}",
                "--cert-dir=.", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none", "--token-auth-file=tokens", "--authorization-mode=AlwaysAllow",
                "--allow-privileged", "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=key", "--service-account-signing-key-file=key",
                "--service-cluster-ip-range=10.96.0.0/12", f"--disable-admission-plugins={LOOKUP_PLUGINS}"], **quiet))
            await_ready(url, token, servers)
            finished("server start")
            subprocess.run([*kubectl, "create", "--recursive", "-f", crds], check=True, **quiet)
            subprocess.run([*kubectl, "wait", "--for=condition=Established", "crd", "--all"], check=True, **quiet)
            finished("definitions")
            applies = [subprocess.run([*kubectl, "apply", "--dry-run=server", "-f", file], **quiet)
                       for file in manifest_files(manifests)]
            finished("documents")
        finally:
            for server in servers:
                server.kill()
                server.wait()
    finished("stop")
    return {"total": sum(phases.values()), **phases}, sum(apply.returncode != 0 for apply in applies)
