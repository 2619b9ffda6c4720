"""Measures the CPU time that a report page takes on the browser's main thread, in headless Chromium.

python benchmarks/bag_page.py short-1h.html
"""

import shutil
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

FRAMES = 120
SWEEP = """async (frames) => {
  for (let k = 0; k < frames; k++) {
    seek((length * k) / frames);
    await new Promise(requestAnimationFrame);
  }
}"""


@click.command()
@click.argument("pages", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
def main(pages: tuple[Path, ...]) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path in pages:
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(path.as_uri(), timeout=0)
            spent_s = []
            for script in ("0", "openPart(-1)", SWEEP):
                page.evaluate(script, FRAMES)
                metrics = session.send("Performance.getMetrics")["metrics"]
                spent_s.append(
                    next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
                )
            opened, chosen, swept = spent_s
            print(
                f"{path.name}: {opened:.2f} s to open, {chosen - opened:.2f} s to choose the whole bag,"
                f" {1e3 * (swept - chosen) / FRAMES:.1f} ms for each frame of a sweep through it"
            )


if __name__ == "__main__":
    main()
