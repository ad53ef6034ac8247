"""Runs each line with every library, and writes benchmarks/results/speed.json. Use an idle Linux machine."""

import statistics
import sys
from dataclasses import asdict

import click

from benchmarks.common import print_table, read_results, spread, write_results
from benchmarks.speed.contenders import Contender, KubeRL, candidates, install_peers, stored_way
from benchmarks.speed.lines import LINES, Line, lines_for_this_processor

TRIALS, CLOSE = 3, 0.8


def best_way(line: Line, ways: list[Contender]) -> Contender:
    """By short runs. Those that come close to the best are tried again."""
    speeds = {way: [] for way in ways}
    for _ in range(TRIALS):
        for way in ways if len(ways) > 1 else ():
            speeds[way].append(round(way.run(line, way.steps(line, trial=True), seed=0)["stepsPerSecond"]))
        medians = {way: statistics.median(speeds[way] or [0]) for way in ways}
        ways = [way for way in ways if medians[way] >= CLOSE * max(medians.values())]
    print(line.title, speeds, file=sys.stderr, flush=True)
    return max(ways, key=medians.get)


def measure(line: Line, contenders: list[Contender], rounds: int) -> list[list[dict[str, float]]]:
    runs = {contender: [] for contender in contenders}
    for seed in range(rounds):
        for contender in contenders:
            runs[contender].append(contender.run(line, contender.steps(line), seed))
            print(line.title, contender.name, runs[contender][-1], file=sys.stderr, flush=True)
    return list(runs.values())


def rows(line: Line, entries: list[dict]) -> list[list[str]]:
    def merit(entry: dict) -> float:
        return statistics.median(1 / r["seconds"] if line.to_the_end else r["stepsPerSecond"] for r in entry["runs"])

    fastest = max(merit(entry) for entry in entries if stored_way(entry).library in line.peers)
    table = []
    for entry in entries:
        way, runs = stored_way(entry), entry["runs"]
        speed, frugality, memory, seconds = (
            [run[name] for run in runs] for name in ("stepsPerSecond", "stepsPerCpuSecond", "megabytes", "seconds")
        )
        medians = (f"{statistics.median(values):,.0f}" for values in (frugality, memory))
        verdict = f"**{merit(entry) / fastest:.1f}** ({line.targets[way.mode]})" if isinstance(way, KubeRL) else ""
        whole = f"{spread(seconds, 1)} for {way.steps(line):,}"
        if line.to_the_end:
            whole += f", to a return of {statistics.median(run['return'] for run in runs):.0f}"
        table.append(["" if table else line.title, way.name, way.cores(line), spread(speed), *medians, whole, verdict])
    return table


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(LINES)))
@click.option("--rounds", default=3, show_default=True)
@click.option("--keep-ways", is_flag=True, help="Keeps the processes and threads that were found best before.")
@click.option("--without", multiple=True, metavar="LIBRARY", help="Keeps that library's stored runs.")
@click.option("--table", is_flag=True, help="Only prints the stored results.")
def main(names: tuple[str, ...], rounds: int, keep_ways: bool, without: tuple[str, ...], table: bool) -> None:
    results = read_results("speed")
    if not table:
        install_peers()
    for name in () if table else names or lines_for_this_processor():
        line = LINES[name]
        stored = results.get(name, {}).get("contenders", ())
        entries = {stored_way(entry).name: entry for entry in stored}
        ways = [
            stored_way(entries[ways[0].name]) if keep_ways and ways[0].name in entries else best_way(line, ways)
            for ways in candidates(line)
            if ways[0].library not in without
        ]
        for way, runs in zip(ways, measure(line, ways, rounds), strict=True):
            entries[way.name] = {"way": asdict(way), "runs": runs}
        ours_first = sorted(entries.values(), key=lambda entry: "mode" not in entry["way"])
        results[name] = {"title": line.title, "contenders": ours_first}
        write_results("speed", results)
    header = ["Work", "Library", "Processes, threads", "Steps/s", "Steps per CPU-second", "Peak MB", "Whole command, s"]
    body = [row for name, result in results.items() for row in rows(LINES[name], result["contenders"])]
    print_table([*header, "Times the fastest peer (target)"], body)


main()
