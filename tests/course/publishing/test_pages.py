"""The built pages, in Chromium."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tfx_course.chapters import pages

pytestmark = pytest.mark.browser

PAGES = [path.stem for path in pages.paths()]

FIGURES = """images => images.filter(image => image.checkVisibility()).map(image => ({
    alt: image.alt, loaded: image.naturalWidth > 0, shown: image.clientWidth,
    drawn: parseInt(image.style.width) || image.naturalWidth}))"""

# The start of each formula that runs out of its box or of the column, or whose top is clipped.
CUT_FORMULAS = """() => [...document.querySelectorAll("article .math")].filter((box) => {
    const formula = box.querySelector("mjx-math");
    const { right, top, width } = formula.getBoundingClientRect();
    const edge = box.closest("div.math, td, th, article").getBoundingClientRect().right;
    const clipsTop = (node) =>
      getComputedStyle(node).overflowY !== "visible" && node.getBoundingClientRect().top > top - 2;
    return width && (right > edge + 1 || [box, formula.parentNode].some(clipsTop));
  }).map((box) => MathJax.startup.document.getMathItemsWithin(box)[0].math.trim().slice(0, 80))"""

# The start of each block of code or output in which a line runs out of its box or of the page.
CUT_CODE = """() => [...document.querySelectorAll("article pre")].filter((pre) =>
    pre.scrollWidth > pre.clientWidth + 1 || pre.getBoundingClientRect().right > innerWidth
  ).map((pre) => pre.textContent.slice(0, 80))"""

SCROLLS_WITH_NO_CUE = """() => [...document.querySelectorAll("article *")].filter((box) =>
    box.scrollWidth > box.clientWidth + 1 && getComputedStyle(box).overflowX === "auto" &&
    box.checkVisibility() && !box.closest(".tfx-exercise") &&
    getComputedStyle(box, "::before").content === "none"
  ).map((box) => box.textContent.slice(0, 80))"""

HEIGHT_OF_CODE = "(pre, text) => Object.assign(pre, {textContent: text}).offsetHeight"

# A page is printed at once, so what fades in is missing from it.
FADING = """() => [...document.querySelectorAll("article details[open] > *")]
  .filter((node) => getComputedStyle(node).animationName !== "none").length"""

DESK = {"width": 1280, "height": 900}
A4 = {"width": 700, "height": 1000}  # in pixels, less the margins


def open_page(chromium, site, name, width=1280, scheme="light"):
    """The page, and the list of its requests that failed or left the site, and of its errors."""
    page = chromium.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme)
    bad = []
    page.route("http*://**", lambda route: route.abort())
    page.on("requestfailed", lambda request: bad.append(request.url))
    page.on("pageerror", lambda error: bad.append(error))
    page.goto((site / "chapters" / f"{name}.html").as_uri())
    page.wait_for_selector("html[data-fitted]")
    return page, bad


def as_printed(page):
    """Lay the page out as a browser does for paper."""
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size(A4)


def assert_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(CUT_FORMULAS) == [], "stack these on several lines"
    assert page.evaluate(SCROLLS_WITH_NO_CUE) == []


def assert_prints(page):
    as_printed(page)
    assert page.evaluate(CUT_CODE) == []
    assert page.get_attribute("html", "data-theme") == "light"
    assert page.evaluate(FADING) == 0
    controls = ".tfx-language, .tfx-buttons, button, .cell summary, iframe"
    assert page.locator(f":is({controls}, article details:not([open])):visible").count() == 0


@pytest.mark.parametrize("name", PAGES)
def test_a_page_reads_on_a_phone_on_a_desk_and_on_paper(chromium, site, name):
    page, bad = open_page(chromium, site, name, 390, "dark")
    assert page.get_attribute("html", "data-theme") == "dark"
    assert page.locator("article mjx-container").count() == page.locator("article .math").count()
    assert page.locator("mjx-merror").count() == 0
    prose = " ".join(page.locator("article p:not(:has(code))").all_inner_texts())
    assert "$" not in prose and "**" not in prose
    for figure in page.eval_on_selector_all("article img", FIGURES):
        assert figure["loaded"] and len(figure["alt"].split()) >= 5
        assert figure["shown"] >= 0.58 * figure["drawn"], figure["alt"]
    assert_fits_a_phone(page)
    page.set_viewport_size(DESK)
    assert page.evaluate("document.documentElement.scrollWidth") <= DESK["width"]
    assert page.evaluate(CUT_CODE) == page.evaluate(CUT_FORMULAS) == []
    assert_prints(page)
    assert bad == []
    page.close()


def test_the_checks_find_a_cut_formula_and_cut_code(chromium, site):
    page, _ = open_page(chromium, site, "03-masking", 390)
    typeset = """tex => {
      const box = document.querySelector("div.math");
      MathJax.typesetClear([box]);
      box.textContent = tex;
      return MathJax.typesetPromise([box]);
    }"""
    page.evaluate(typeset, rf"\[{'x + ' * 30}y\]")
    with pytest.raises(AssertionError, match=r"(?s)several lines.*x \+ x"):
        assert_fits_a_phone(page)

    page.evaluate(typeset, r"\[K^\top\]")
    assert_fits_a_phone(page)
    page.add_style_tag(content="mjx-container { overflow: auto !important }")  # as the theme has it
    assert r"K^\top" in page.evaluate(CUT_FORMULAS)

    code = page.locator("article pre:visible").first
    for lay_out in (lambda: page.set_viewport_size(DESK), lambda: as_printed(page)):
        lay_out()
        heights = [code.evaluate(HEIGHT_OF_CODE, "x" * columns) for columns in (1, 88, 200)]
        assert heights[0] == heights[1] < heights[2] and page.evaluate(CUT_CODE) == []
    page.add_style_tag(content="pre { white-space: pre !important }")
    with pytest.raises(AssertionError, match="xxx"):
        assert_prints(page)
    page.close()


def test_the_cue_does_not_flicker_on_code_that_barely_fits(chromium, site):
    page, _ = open_page(chromium, site, "running", 390)
    cues = page.evaluate("""async () => {
      const pre = document.querySelector("article pre"), seen = [];
      for (pre.textContent = ""; pre.scrollWidth <= pre.clientWidth + 1;) pre.textContent += "x";
      pre.textContent += "\\n\\ny";  // a new height, so that it is measured again
      while (seen.length < 12) {
        await new Promise(requestAnimationFrame);
        seen.push(pre.dataset.cue);
      }
      return seen.slice(4);
    }""")
    assert set(cues) == {"Scroll sideways"}
    page.close()


def test_a_phone_enlarges_a_plot_has_one_row_of_header_and_closes_the_drawer(chromium, site):
    page, _ = open_page(chromium, site, "03-masking", 390)
    output = page.locator(".cell_output:has(.tfx-plot):has(.tfx-enlarge:visible)").first
    output.get_by_role("button", name="Enlarge").click()
    output.locator("[data-cue]").wait_for()
    assert output.locator("img").evaluate("image => image.clientWidth >= image.naturalWidth - 1")
    header = page.locator(".bd-header-article").bounding_box()
    for control in page.locator(".bd-header-article :is(a, button):visible").all():
        box = control.bounding_box()
        assert abs(box["y"] + box["height"] / 2 - header["y"] - header["height"] / 2) < 4
    page.click(".secondary-toggle")
    page.locator("dialog[open]").get_by_role("link", name="The look-ahead mask").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#the-look-ahead-mask > h2")).to_be_in_viewport()
    page.close()


def test_figures_keep_their_contrast_in_the_dark_theme(chromium, site):
    page, _ = open_page(chromium, site, "01-query-key-value", 390, "dark")
    figures = page.locator("article img:visible").all()
    assert len(figures) >= 4
    for figure in figures:
        grey = np.array(Image.open(io.BytesIO(figure.screenshot())).convert("L"))[8:-8, 8:-8]
        assert np.percentile(grey, 90) > 200 and grey.min() < 90


def test_solutions_and_answers_open_without_a_kernel(chromium, site):
    page, _ = open_page(chromium, site, "01-query-key-value")
    solution = page.locator(".tag_solution").first
    assert not solution.locator(".cell_input").is_visible()
    solution.get_by_text("Show solution").click()
    assert solution.locator(".cell_input").is_visible()
    assert solution.locator("summary").inner_text().strip() == "Hide solution"
    answer = page.locator("#quick-questions details", has_text="Right.").first
    assert not answer.get_by_text("Right.").first.is_visible()
    answer.locator("summary").click()
    assert answer.get_by_text("Right.").first.is_visible()
