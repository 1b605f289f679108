"""What --rehearse costs. `bench` is a `scenarios.Bench`."""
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
