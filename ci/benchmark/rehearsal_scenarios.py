"""What --rehearse costs. `bench` is a `scenarios.Bench`."""
import json

import workloads

PHASES = ["controller binaries", "controllers start", "rehearsing the base", "rehearsing the release"]


def show(title, figures):
    phases = ", ".join(f"{phase} {figures[phase]:.2f}" for phase in PHASES if phase in figures)
    cpu = figures["own CPU"], figures["servers' CPU"]
    print(f"{title:<34}{figures['total']:6.2f} s  ({phases}); CPU: own {cpu[0]:.2f} s, children {cpu[1]:.2f} s", flush=True)


def passing(bench, *words):
    def run():
        figures, report = bench.dryrun.run("--no-cache", *words)
        assert not report["summary"]["errors"], report["findings"]
        return [figures]
    return run


def example_chart(bench, base):
    chart = workloads.writable_copy(base, bench.scratch / "shop")
    values = chart / "values.yaml"
    values.write_text(values.read_text().replace("shop:1.0", "shop:1.1"))
    words = ["--helm", chart, "--base", base]
    plain, rehearsed = bench.alternate(passing(bench, *words), passing(bench, *words, "--rehearse"))
    show("an upgrade of the example chart", plain)
    show("the same with --rehearse", rehearsed)
    print(f"  {rehearsed['total'] / plain['total']:.2f} times as long; the aim is at most 6")


def large_cluster(bench):
    """100 Deployments of 20 Pods are installed on 100 Nodes."""
    def node(n):
        return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"node-{n}"},
                "status": {"allocatable": {"cpu": "8", "memory": "32Gi", "pods": "110"}}}

    def deployment(n):
        labels = {"app": f"app-{n}"}
        container = {"name": "main", "image": "shop:1.0", "resources": {"requests": {"cpu": "200m", "memory": "256Mi"}}}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
        return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": f"app-{n}"},
                "spec": {"replicas": 20, "selector": {"matchLabels": labels}, "template": template}}

    nodes, apps = bench.scratch / "nodes.yaml", bench.scratch / "apps.yaml"
    for file, make in [(nodes, node), (apps, deployment)]:
        file.write_text("\n---\n".join(json.dumps(make(n)) for n in range(100)))
    [figures] = passing(bench, apps, "--with", nodes, "--rehearse")()
    show("2,000 Pods on 100 Nodes", figures)
    print(f"  own peak memory {figures.get('own MB', 0):.0f} MB")
