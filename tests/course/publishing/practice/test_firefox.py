"""A reader's visit in Firefox. Playwright drives only a build of its own, so Marionette does."""

import os
import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.course.publishing.practice import reader
from tests.course.publishing.practice.reader import BY_HAND, CHAPTER, FUNCTION, PRINTABLE

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not on PATH, and FIREFOX does not name it")
    folder = str(tmp_path_factory.mktemp("firefox"))
    browser = Marionette(
        bin=program,
        headless=True,
        workspace=folder,
        gecko_log=folder,
        app_args=["--remote-allow-system-access"],
    )
    browser.start_session()
    browser.timeout.implicit = 90
    yield browser
    browser.cleanup()


def find(firefox, name, selector):
    return firefox.find_element(By.CSS_SELECTOR, f'.tfx-exercise[data-name="{name}"] {selector}')


def press(firefox, keys, held=None):
    """Press keys wherever the focus is. A new line starts without the editor's indentation."""
    actions = firefox.actions.sequence("key", "keyboard")
    if held:
        actions.key_down(held).send_keys(keys).key_up(held).perform()
        return
    for i, line in enumerate(keys.split("\n")):
        if i:
            actions.send_keys(Keys.ENTER).key_down(Keys.SHIFT).send_keys(Keys.HOME)
            actions.key_up(Keys.SHIFT)
        actions.send_keys(line)
    actions.perform()


def enter(firefox, element, editor=None):
    firefox.execute_script(
        "arguments[0].scrollIntoView({block: 'center', behavior: 'instant'})", [element]
    )
    element.click()
    if editor:
        find(firefox, editor, ".cm-content:focus")
    press(firefox, "a", Keys.CONTROL)


# Gecko's own stand-in for an input method, which only the browser's code may use.
COMPOSE = """const input = Cc["@mozilla.org/text-input-processor;1"]
  .createInstance(Ci.nsITextInputProcessor);
input.beginInputTransactionForTests(window);
for (const text of ["zhu", "zhu yi", "zhu yi li"]) {
  input.setPendingCompositionString(text);
  input.appendClauseToPendingComposition(text.length, input.ATTR_RAW_CLAUSE);
  input.setCaretInPendingComposition(text.length);
  input.flushPendingComposition();
}
input.commitCompositionWith("注意力");"""


@pytest.mark.parametrize("edition", ["", "zh/"])
def test_every_key_and_an_input_method_reach_every_box(firefox, address, edition):
    def types_into(field, editor=None):
        enter(firefox, field, editor)
        press(firefox, PRINTABLE + Keys.LEFT + Keys.RIGHT)
        with firefox.using_context("chrome"):
            firefox.execute_script(COMPOSE)
        Wait(firefox, 30).until(lambda _: "力" in field.get_property("value"))
        assert field.get_property("value") == PRINTABLE + "注意力"

    firefox.navigate(f"{address}/{edition}chapters/{CHAPTER}.html")
    types_into(find(firefox, BY_HAND, "input"))
    types_into(find(firefox, FUNCTION, "textarea"), FUNCTION)
    firefox.execute_script("localStorage.clear()")
    firefox.navigate(f"{address}/{edition}chapters/capstone.html")
    types_into(firefox.find_element(By.CSS_SELECTOR, ".tfx-model input"))


def test_a_mistake_and_a_right_answer_are_typed_and_checked(firefox, address):
    firefox.navigate(f"{address}/chapters/{CHAPTER}.html")

    def check(text):
        press(firefox, "a", Keys.CONTROL)
        press(firefox, text)
        press(firefox, Keys.ENTER, Keys.SHIFT)
        return find(firefox, FUNCTION, reader.VERDICT).text

    enter(firefox, find(firefox, FUNCTION, "textarea"), FUNCTION)
    assert "scale" in check(reader.UNSCALED)
    assert check(reader.right(FUNCTION)) == "✓ Passed."


def test_a_viewer_answers_and_agrees_with_its_controls_after_the_back_button(firefox, address):
    def enter_viewer():
        frame = firefox.find_element(By.CSS_SELECTOR, ".tfx-viewer iframe")
        firefox.execute_script("arguments[0].scrollIntoView({behavior: 'instant'})", [frame])
        Wait(firefox, 90).until(lambda _: frame.is_displayed())
        firefox.switch_to_frame(frame)
        return firefox.find_element(By.XPATH, "//label[contains(., 'padding mask')]//input")

    def is_masked():
        return firefox.find_element(By.CSS_SELECTOR, "#onPadding .bar").text == "0%"

    firefox.navigate(f"{address}/chapters/03-masking.html")
    switch = enter_viewer()
    assert not is_masked()
    firefox.execute_script("arguments[0].click()", [switch])
    assert is_masked()
    firefox.switch_to_frame()
    firefox.navigate(f"{address}/chapters/{CHAPTER}.html")
    firefox.go_back()
    assert enter_viewer().is_selected() == is_masked()
