"""Opens reports in headless Chromium and works their controls: browse.py [--pictures] REPORT...

Fails on a console error, a network request, a dialog, an empty figure, or markup that came from the data.
With --pictures it also saves each page as a PNG beside it.
"""

import os
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import sync_playwright


def work_controls(page):
    plots = page.locator("figure:has(.plot)")
    assert plots.count() > 0
    for figure in plots.all():
        assert figure.locator(".trace, .hm").count() > 0, figure.locator("figcaption").inner_text()
        for menu in figure.locator("select").all():
            options = menu.locator("option").count()
            if options > 1:
                before = figure.locator(".plot").inner_html()
                menu.select_option(index=(menu.evaluate("menu => menu.selectedIndex") - 1) % options)
                assert figure.locator(".plot").inner_html() != before
    for figure in page.locator("figure:has(select)").all():
        figure.scroll_into_view_if_needed()
        box = figure.locator(".scatterlayer .point").last.bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        figure.locator(".hovertext").wait_for()
        samples = figure.evaluate("figure => JSON.parse(figure.querySelector('script').textContent).points.samples")
        label = figure.locator(".hovertext").text_content()
        assert any(label.endswith(sample) for sample in samples), label
    with page.expect_download() as saved:
        plots.first.locator("button").click()
    assert ElementTree.parse(saved.value.path()).getroot().tag.endswith("svg")


def browse(browser, path, wants_picture):
    page, faults = browser.new_page(viewport={"width": 1180, "height": 900}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(f"a dialog: {dialog.message}") or dialog.dismiss())
    is_local = (path.as_uri(), "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(is_local) or faults.append(request.url))
    page.goto(path.as_uri())
    assert not faults, f"{path}: {faults}"
    page.wait_for_selector("body.drawn")
    if wants_picture:
        page.screenshot(path=path.with_suffix(".png"), full_page=True)
    work_controls(page)
    assert page.locator("a, img, b").count() == 0
    assert not faults, f"{path}: {faults}"
    print(*page.locator("h2, li").all_inner_texts(), sep="\n")
    page.close()


with sync_playwright() as playwright:
    # Chromium's sandbox cannot start as root.
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0)
    for argument in sys.argv[1:]:
        if argument != "--pictures":
            browse(chromium, Path(argument).resolve(), "--pictures" in sys.argv)
