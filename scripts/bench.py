#!/usr/bin/env python3
"""Runs `leveret perf` on Leveret and RabbitMQ side by side, and compares them with the targets.

Every run gets a fresh broker pinned to one core, with the load generator pinned to another.
The exit status is 1 if a run fails; a missed target only shows in the table. Needs Linux.
"""

import argparse
import json
import os
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bench_brokers import Broker, Leveret, RabbitMq, RunError, pin_to

ROOT = Path(__file__).resolve().parent.parent
TARGET_DIR = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
BACKLOG = 2_000_000
HUGE_BACKLOG = 100_000_000
HUGE = "backlog-huge"
REST_SECONDS = 0.3
PERMITTED = r"^(?!secret\.)(perf-.*|amq\..*)$"
SCRAPER = """
import sys, time, urllib.request
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
while True:
    time.sleep(1)
    direct.open(sys.argv[1]).read()
"""

Stage = dict[str, Any]
# The stages of one run, by name.
Run = dict[str, Stage]


@dataclass(frozen=True)
class Measure:
    unit: str
    read: Callable[[Stage], float]
    higher_is_better: bool = False


RATE = Measure("/s", lambda stage: stage["per_second"], higher_is_better=True)
BANDWIDTH = Measure(" MB/s", lambda stage: stage["megabytes_per_second"], higher_is_better=True)
P50 = Measure(" µs", lambda stage: stage["latency_us"]["p50"])
P99 = Measure(" µs", lambda stage: stage["latency_us"]["p99"])
MEMORY = Measure(" MiB", lambda stage: stage["broker"]["resident_bytes"] / 2**20)
MEMORY_AT_REST = Measure(" MiB", lambda stage: stage["mebibytes_at_rest"])
MEMORY_EACH = Measure(" KB", lambda stage: stage["broker"]["resident_bytes_each"] / 1000)
RESTART = Measure(" s", lambda stage: stage["start_to_first_delivery_seconds"])


@dataclass(frozen=True)
class Goal:
    """One row of the table. Leveret must be `times` better than RabbitMQ, or within `limit`."""

    workload: str
    measure: Measure = RATE
    times: float | None = None
    limit: float | None = None
    stage: str = "run"
    detail: str = ""
    # Compares with Leveret's own result on this workload instead of with RabbitMQ.
    own_baseline: str | None = None


GOALS = [
    Goal("fast", times=70),
    Goal("safe", times=45),
    Goal("safe-wide", times=27),
    Goal("safe-one", times=2.5),
    Goal("safe-delayed", times=0.5, own_baseline="safe"),
    Goal("safe-deduplicated", times=0.5, own_baseline="safe"),
    Goal("safe-ordered", times=0.5, own_baseline="safe"),
    Goal("fanout", times=52),
    Goal("topic", times=80),
    Goal("large", BANDWIDTH, times=2),
    Goal("latency", P50, times=3, detail="p50"),
    Goal("latency", P99, times=4, detail="p99"),
    Goal("priority", times=50),
    Goal("dead-letter", times=75),
    Goal("quorum", times=25),
    Goal("stream", times=25),
    Goal("backlog", times=40, stage="fill", detail="fill"),
    Goal("backlog", times=75, stage="drain", detail="drain after a restart"),
    Goal("backlog", MEMORY, stage="fill", detail="memory when full"),
    Goal(HUGE, MEMORY, limit=24, stage="fill", detail="memory when full"),
    Goal(HUGE, MEMORY_AT_REST, stage="fill", detail=f"memory {REST_SECONDS} s later"),
    Goal(HUGE, RESTART, limit=0.2, stage="drain", detail="`kill -9`, start to first delivery"),
    Goal("queues", times=20),
    Goal("queues", MEMORY_EACH, limit=2, detail="memory each"),
    Goal("connections", times=12),
    Goal("connections", MEMORY_EACH, limit=10, detail="memory each"),
    Goal("churn", times=14),
]
WORKLOADS = list(dict.fromkeys(goal.workload for goal in GOALS))
LEVERET_ONLY = {HUGE, *(goal.workload for goal in GOALS if goal.own_baseline)}
UNTIMED = {"backlog", HUGE, "queues", "connections"}


class UnsupportedError(RunError):
    pass


@dataclass(frozen=True)
class Bench:
    leveret: Path
    rabbitmq: Path | None
    broker_core: int
    generator_core: int
    data_dir: Path
    duration: float | None
    huge_backlog: int

    def run(self, broker_name: str, workload: str) -> Run:
        with (
            tempfile.TemporaryDirectory(prefix="bench-", dir=self.data_dir) as folder,
            closing(self.new_broker(broker_name, Path(folder))) as broker,
        ):
            broker.start()
            if workload == "backlog":
                return self.backlog(broker, BACKLOG, signal.SIGTERM)
            if workload == HUGE:
                return self.backlog(broker, self.huge_backlog, signal.SIGKILL)
            timed = self.duration is not None and workload not in UNTIMED
            with self.watched(broker):
                return self.perf(broker, workload, *([f"--duration={self.duration}"] * timed))

    @contextmanager
    def watched(self, broker: Broker) -> Iterator[None]:
        """Leveret is measured as in production: with permissions to check, and being scraped."""
        if not isinstance(broker, Leveret):
            yield
            return
        ctl = [str(self.leveret), "ctl", "--data-dir", str(broker.folder / "data"), "--quiet"]
        subprocess.run([*ctl, "set_permissions", "guest", *[PERMITTED] * 3], check=True)
        scraping = [sys.executable, "-c", SCRAPER, broker.metrics]
        with subprocess.Popen(scraping, preexec_fn=pin_to(self.generator_core)) as scraper:  # noqa: PLW1509 (there are no threads)
            try:
                yield
                if scraper.poll() is not None:
                    raise RunError("a scrape failed")
            finally:
                scraper.kill()

    def new_broker(self, name: str, folder: Path) -> Broker:
        if self.rabbitmq and name == "rabbitmq":
            return RabbitMq(self.rabbitmq, folder, self.broker_core)
        return Leveret(self.leveret, folder, self.broker_core)

    def backlog(self, broker: Broker, messages: int, stop_with: signal.Signals) -> Run:
        command = ["backlog", "--name=bench", f"--messages={messages}"]
        run = self.perf(broker, *command, "--phase=fill")
        time.sleep(REST_SECONDS)
        run["fill"]["mebibytes_at_rest"] = broker.mebibytes("VmRSS")
        broker.stop(stop_with)
        started = broker.start()
        run |= self.perf(broker, *command, "--phase=drain")
        first_delivery = run["drain"]["first_delivery"]["unix_seconds"]
        run["drain"]["start_to_first_delivery_seconds"] = first_delivery - started
        return run

    def perf(self, broker: Broker, *arguments: str) -> Run:
        where = [f"--url={broker.url}", f"--broker-pid={broker.pid}"]
        finished = subprocess.run(
            [self.leveret, "perf", *arguments, *where, "--json"],
            capture_output=True,
            text=True,
            check=False,
            preexec_fn=pin_to(self.generator_core),
        )
        report = json.loads(finished.stdout or "{}")
        if report.get("unsupported"):
            raise UnsupportedError(report["error"])
        if finished.returncode != 0:
            raise RunError(f"{finished.stderr.strip()}\n{broker.output_tail()}")
        sys.stderr.write(finished.stderr)
        return {stage["name"]: stage for stage in report["stages"]}


# Every run of a workload on a broker, or why there are none.
Outcomes = dict[tuple[str, str], list[Run] | RunError]


def run_all(bench: Bench, brokers: list[str], workloads: list[str], repeat: int) -> Outcomes:
    outcomes: Outcomes = {}
    for workload in workloads:
        # The brokers take turns, so that a noisy minute hits both.
        for broker in brokers * repeat:
            if broker == "rabbitmq" and workload in LEVERET_ONLY:
                continue
            runs = outcomes.setdefault((broker, workload), [])
            if isinstance(runs, RunError):
                continue
            print(f"{workload} on {broker}", file=sys.stderr)
            try:
                runs.append(bench.run(broker, workload))
            except RunError as error:
                print(f"  {error}", file=sys.stderr)
                outcomes[broker, workload] = error
    return outcomes


@dataclass(frozen=True)
class Result:
    status: str
    value: float | None = None
    broker_cpu_ns_each: float | None = None
    generator_cpu_share: float | None = None


@dataclass(frozen=True)
class Row:
    workload: str
    detail: str
    unit: str
    rabbitmq: Result
    leveret: Result
    ratio: float | None
    target: str
    met: bool | None


def median_result(goal: Goal, runs: list[Run] | RunError | None) -> Result:
    if runs is None:
        return Result("not run")
    if isinstance(runs, RunError):
        return Result("unsupported" if isinstance(runs, UnsupportedError) else "failed")
    stages = [run[goal.stage] for run in runs]
    value = statistics.median(map(goal.measure.read, stages))
    if goal.measure in (MEMORY, MEMORY_AT_REST, MEMORY_EACH, RESTART):
        return Result("ok", value)
    costs = [cost for stage in stages if (cost := stage["broker"]["cpu_ns_each"]) is not None]
    share = statistics.median(stage["generator"]["cpu_share"] for stage in stages)
    return Result("ok", value, statistics.median(costs) if costs else None, share)


def judge(goal: Goal, outcomes: Outcomes, huge_backlog: int) -> Row:
    leveret = median_result(goal, outcomes.get(("leveret", goal.workload)))
    baseline = rabbitmq = median_result(goal, outcomes.get(("rabbitmq", goal.workload)))
    if goal.own_baseline:
        baseline = median_result(goal, outcomes.get(("leveret", goal.own_baseline)))

    ratio = None
    if leveret.value is not None and baseline.value is not None:
        pair = (leveret.value, baseline.value)
        dividend, divisor = pair if goal.measure.higher_is_better else reversed(pair)
        ratio = dividend / divisor if divisor else None

    target, met, detail = "", None, goal.detail
    if goal.times is not None:
        target = f"{goal.times:g}×" + (f" `{goal.own_baseline}`" if goal.own_baseline else "")
        met = None if ratio is None else ratio >= goal.times
    if goal.limit is not None:
        target = f"{goal.limit:g}{goal.measure.unit}"
        met = None if leveret.value is None else leveret.value <= goal.limit
    if goal.workload == HUGE and target:
        target += f" at {HUGE_BACKLOG:,}"
        detail += f", at {huge_backlog:,}"
        met = met if huge_backlog >= HUGE_BACKLOG else None
    unit = goal.measure.unit
    return Row(goal.workload, detail, unit, rabbitmq, leveret, ratio, target, met)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(rows: list[Row]) -> str:
    def cell(value: float | None, unit: str, scale: float = 1) -> str:
        return "–" if value is None else number(value * scale) + unit

    def cells(row: Row) -> list[str]:
        both = (row.rabbitmq, row.leveret)
        return [
            f"`{row.workload}` {row.detail}".strip(),
            *(cell(one.value, row.unit) if one.status == "ok" else one.status for one in both),
            cell(row.ratio, "×"),
            row.target or "–",
            {True: "yes", False: "**no**", None: "–"}[row.met],
            " / ".join(cell(one.broker_cpu_ns_each, " µs", 1e-3) for one in both),
            " / ".join(cell(one.generator_cpu_share, "%", 100) for one in both),
        ]

    header = ["Workload", "RabbitMQ", "Leveret", "Ratio", "Target", "Met"]
    header += ["Broker CPU each (R / L)", "Generator CPU (R / L)"]
    lines = [header, ["---"] * len(header), *map(cells, rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"default: all of {', '.join(WORKLOADS)}")
    add("--leveret", metavar="BINARY", help="default: built with cargo build --release")
    add("--rabbitmq", metavar="PATH", default="rabbitmq-server", help="default: found on PATH")
    add("--only", choices=["leveret", "rabbitmq"], help="run one broker")
    add("--repeat", type=positive, default=1, metavar="N", help="report the median of N runs")
    add("--duration", type=float, metavar="SECONDS", help="of each timed workload; default: 4")
    add(
        "--backlog-messages",
        type=int,
        default=HUGE_BACKLOG,
        metavar="N",
        help=f"size of {HUGE}, which backlog includes; 0 skips it; default: {HUGE_BACKLOG:,}",
    )
    add(
        "--data-dir",
        type=Path,
        default=TARGET_DIR,
        metavar="DIR",
        help="where temporary data folders go; must be a real disk; default: %(default)s",
    )
    add(
        "--broker-core",
        type=int,
        metavar="N",
        help="best the one that takes the disk's interrupts (/proc/interrupts); default: the last",
    )
    add("--json", action="store_true", help="print JSON instead of a Markdown table")
    arguments = parser.parse_args()
    for unknown in set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"no workload is called {unknown!r}; choose from {', '.join(WORKLOADS)}")
    return arguments


def choose_workloads(names: list[str], huge_backlog: int) -> list[str]:
    chosen = set(names or WORKLOADS)
    chosen |= {goal.own_baseline for goal in GOALS if goal.own_baseline and goal.workload in chosen}
    if "backlog" in chosen:
        chosen.add(HUGE)
    return [name for name in WORKLOADS if name in chosen and (name != HUGE or huge_backlog > 0)]


def find_program(name: str, cure: str) -> Path:
    found = shutil.which(name)
    if found is None:
        sys.exit(f"error: cannot find the program {name!r}; {cure}")
    return Path(found).absolute()


def find_leveret(binary: str | None) -> Path:
    if binary is None:
        cargo = find_program("cargo", "install Rust, or pass --leveret BINARY")
        if subprocess.run([cargo, "build", "--release"], cwd=ROOT, check=False).returncode != 0:
            sys.exit("error: cargo build --release failed")
    return find_program(binary or str(TARGET_DIR / "release" / "leveret"), "check --leveret")


def main() -> int:
    arguments = parse_arguments()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("error: two cores are needed, one for the broker and one for the load generator")
    broker_core = cores[-1] if arguments.broker_core is None else arguments.broker_core
    if broker_core not in cores:
        sys.exit(f"error: there is no core {broker_core}; choose from {cores}")
    brokers = [arguments.only] if arguments.only else ["rabbitmq", "leveret"]
    cure = "conda-forge has rabbitmq-server=4.2.5; or pass --rabbitmq PATH or --only leveret"
    bench = Bench(
        rabbitmq=find_program(arguments.rabbitmq, cure) if "rabbitmq" in brokers else None,
        leveret=find_leveret(arguments.leveret),
        broker_core=broker_core,
        generator_core=next(core for core in cores if core != broker_core),
        data_dir=arguments.data_dir.absolute(),
        duration=arguments.duration,
        huge_backlog=arguments.backlog_messages,
    )
    bench.data_dir.mkdir(parents=True, exist_ok=True)
    # The brokers inherit the limit, and `connections` needs more than the usual 1,024.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # Unwinds like Ctrl-C, which stops the broker and removes its data.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    workloads = choose_workloads(arguments.workloads, bench.huge_backlog)
    outcomes = run_all(bench, brokers, workloads, arguments.repeat)
    goals = [goal for goal in GOALS if goal.workload in workloads]
    rows = [judge(goal, outcomes, bench.huge_backlog) for goal in goals]
    print(json.dumps([asdict(row) for row in rows], indent=2) if arguments.json else markdown(rows))
    return int(any("failed" in (row.rabbitmq.status, row.leveret.status) for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("interrupted")
