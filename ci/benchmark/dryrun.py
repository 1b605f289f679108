"""Runs dryrun and measures it from outside."""
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

TICKS = os.sysconf("SC_CLK_TCK")


def cpu_seconds(pid):
    """Of the process itself, and of the children that it has waited for."""
    fields = [int(field) for field in Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].split()[11:15]]
    return sum(fields[:2]) / TICKS, sum(fields[2:]) / TICKS


def peak_megabytes(pid):
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def processes_in(folder, names=None):
    pids = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_named = names is None or (process / "comm").read_text().strip() in names
            if is_named and os.readlink(process / "cwd").startswith(str(folder)):
                pids.append(process.name)
        except OSError:
            pass
    return pids


class Dryrun:
    def __init__(self, binary, servers, cache, tools):
        """`cache` is a new folder, which is given the binaries of `servers`."""
        self.tools, self.cache = tools, cache
        cache.mkdir()
        (cache / "servers").symlink_to(servers)
        self.words = [binary, "--format=json", "--offline", f"--cache-dir={cache}"]

    def start(self, words, temp, **streams):
        environment = {"TMPDIR": str(temp), "PATH": f"{self.tools}:{os.defpath}"}
        return subprocess.Popen([*self.words, *words], env=environment, cwd="/", text=True, **streams)

    def empty_cache(self):
        shutil.rmtree(self.cache / "results", ignore_errors=True)

    def run(self, *words):
        """Returns the figures of one run, and its report."""
        with tempfile.TemporaryDirectory() as temp, tempfile.TemporaryFile("w+") as report:
            started, figures, ended = time.monotonic(), {}, threading.Event()
            process = self.start(["--verbose", *words], temp, stdout=report, stderr=subprocess.PIPE)
            servers = []

            def sample():
                while not ended.wait(0.05):
                    for name, pids in [("own MB", [process.pid]), ("servers' MB", servers)]:
                        try:
                            figures[name] = max(figures.get(name, 0), sum(map(peak_megabytes, pids)))
                        except OSError:
                            pass

            sampler = threading.Thread(target=sample, daemon=True)
            sampler.start()
            for line in process.stderr:
                if phase := re.fullmatch(r"dryrun: (.*) took (.*) s\n", line):
                    figures[phase[1]] = float(phase[2])
                    # A rehearsal starts a second server, by when the first may be gone.
                    if phase[1] == "server start" and not servers:
                        figures["until listening"] = time.monotonic() - started
                        servers += processes_in(temp, ("etcd", "kube-apiserver"))
                        figures["servers' CPU at start"] = sum(cpu_seconds(pid)[0] for pid in servers)
                elif not re.match(r"dryrun: (the cache has|rehearsed |\[\d)", line):
                    print(line, end="")
            # Until it is reaped, its counters can still be read.
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            figures["total"] = time.monotonic() - started
            figures["own CPU"], figures["servers' CPU"] = cpu_seconds(process.pid)
            ended.set()
            sampler.join()
            if process.wait() > 1:
                raise SystemExit("dryrun could not check")
            report.seek(0)
            return figures, json.load(report)
