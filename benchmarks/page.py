"""Measure the exercises in the page, served on loopback to a browser with an empty cache."""

import shutil
import statistics
import threading
from pathlib import Path

import click
from playwright.sync_api import Browser, sync_playwright

from scripts.read import server
from tfx_lib._support.files import BOOK

# Every exercise of the page is given its solution. Each time runs from the click to the verdict.
CHECK_ALL = """async () => {
    const times = [];
    const { exercises } = JSON.parse(document.getElementById("tfx-practice").text);
    const solutions = document.querySelectorAll(".tag_solution .cell_input pre");
    for (const [i, { name, variable, form, needsKeras }] of exercises.entries()) {
        if (needsKeras) continue;
        const box = document.querySelector(`.tfx-exercise[data-name="${name}"]`);
        const solution = solutions[i].textContent.replace("def solution", `def ${variable}`);
        box.firstChild.value = form ? "0" : solution;
        box.firstChild.dispatchEvent(new Event("input"));
        const start = performance.now(), verdict = box.querySelector(".tfx-verdict");
        box.querySelector("button").click();
        while (verdict.dataset.status === "busy") await new Promise((wake) => setTimeout(wake));
        times.push((performance.now() - start) / 1000);
        if (!form && verdict.dataset.status !== "passed") throw new Error(verdict.textContent);
    }
    return times;
}"""
ADDED_BYTES = """performance.getEntriesByType("resource").filter(r => r.name.includes("/practice/"))
    .map(r => r.transferSize).concat(new Blob([document.getElementById("tfx-practice").text]).size)
    .reduce((a, b) => a + b)"""


def visit(browser: Browser, address: str) -> tuple[int, list[float]]:
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        page.wait_for_selector(".tfx-progress")
        return page.evaluate(ADDED_BYTES), page.evaluate(CHECK_ALL)


@click.command(help=__doc__)
@click.argument("site", default=BOOK / "_build/html", type=click.Path(exists=True, path_type=Path))
def main(site: Path) -> None:
    with server(site, 0) as serving, sync_playwright() as playwright:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        visits = [
            visit(browser, f"http://127.0.0.1:{serving.server_port}/chapters/{path.name}")
            for path in sorted(site.glob("chapters/*.html"))
            if b"tag_exercise" in path.read_bytes()
        ]
        serving.shutdown()
    first = [times[0] for _, times in visits]
    later = [seconds for _, times in visits for seconds in times[1:]]
    for name, times in (("first", first), ("later", later)):
        middle, slowest = statistics.median(times), max(times)
        click.echo(f"{len(times)} {name} checks: median {middle:.2f} s, slowest {slowest:.2f} s")
    click.echo(f"before any check, at most {max(size for size, _ in visits) / 1000:.0f} KB more")


if __name__ == "__main__":
    main()
