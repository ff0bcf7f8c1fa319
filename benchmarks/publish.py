"""Put results into docs/benchmarks.md: `python -m benchmarks.publish RESULTS.json...`."""

import argparse
import re
from pathlib import Path

from tinygrad_edu.atomic import atomic_write
from tinygrad_edu.bench.chart import draw_chart
from tinygrad_edu.bench.report import report
from tinygrad_edu.bench.results import read_results

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def publish(files: list[Path], page: Path = PAGE) -> None:
    """Rewrite the page's tables and chart. Where two files hold a case, the later one counts."""
    results, *later = map(read_results, files)
    for more in later:
        if more["machine"] != results["machine"]:
            raise ValueError("these results are from different machines")
        results["cases"] |= more["cases"]
        results["versions"] |= more["versions"]
    training = {n: case for n, case in results["cases"].items() if case["suite"] != "operations"}
    draw_chart({**results, "cases": training}, page.with_suffix(".png"))
    block = f"\n![Speed against the peers]({page.stem}.png)\n\n{report(results)}\n"
    between = r"(?s)(?<=<!-- results -->).*(?=<!-- end of results -->)"
    with atomic_write(page) as draft:
        draft.write_text(re.sub(between, lambda _: block, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.publish", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    publish(parser.parse_args().files)
