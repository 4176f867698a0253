"""Every key arrives in every kind of box, and a number or list is read as it was meant."""

import json

import numpy as np
import pytest

from tests.conftest import run
from tests.course.publishing.practice import reader
from tests.course.publishing.practice.reader import BY_HAND, CHAPTER, FUNCTION, PRINTABLE
from tfx_course.publishing.practice import form_of, runtime
from tfx_lib.exercises import catalogue

each_edition = pytest.mark.parametrize("edition", ["", "zh/"])


def compose(page, between=lambda: None):
    """Type 注意力 as a Pinyin input method does."""
    session = page.context.new_cdp_session(page)
    for text in ("zhu", "zhu yi", "zhu yi li"):
        ends = {"selectionStart": len(text), "selectionEnd": len(text)}
        session.send("Input.imeSetComposition", {"text": text, **ends})
        between()
    session.send("Input.insertText", {"text": "注意力"})


@pytest.mark.browser
@each_edition
def test_every_key_and_an_input_method_reach_every_box(visit, edition):
    def types_into(page, field):
        page.keyboard.type(PRINTABLE)
        page.keyboard.press("ArrowLeft")  # the theme has shortcuts for these too
        page.keyboard.press("ArrowRight")
        compose(page)
        assert field.input_value() == PRINTABLE + "注意力"

    page = visit(CHAPTER, edition)
    page.route("**/editor.js", lambda route: route.abort())  # so the plain textarea stays
    plain = reader.field(page, "safe_softmax")
    plain.click()
    page.keyboard.press("ControlOrMeta+a")
    types_into(page, plain)
    for name in (BY_HAND, FUNCTION):  # the editor is tried again, and loads
        reader.enter(page, name)
        types_into(page, reader.field(page, name))
    page = visit("capstone", edition)
    date = page.locator(".tfx-model input")
    date.click(click_count=3)
    types_into(page, date)


@pytest.mark.browser
def test_the_editor_waits_for_an_input_method_and_keeps_what_was_typed(visit):
    page, held = visit(CHAPTER), []
    page.route("**/editor.js", lambda route: held.append(route))
    with page.expect_request("**/editor.js"):
        reader.field(page, FUNCTION).click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("# a/")

    def let_the_editor_arrive():
        if held:
            held.pop().continue_()
            page.evaluate("import('../_static/practice/editor.js').then(() => 0)")

    compose(page, let_the_editor_arrive)
    reader.box(page, FUNCTION).locator(".cm-content:focus").wait_for()
    page.keyboard.type("/b")
    assert reader.field(page, FUNCTION).input_value() == "# a/注意力/b"


SCORES, SHARES, POINTS = "match_scores", "shifted_scores", "luck_of_one_run"
COUNT, LOSS, TABLE = "lora_parameters", "loss_of_guessing", "dropout_in_a_block"
ROWS = [[13, 5, 10, 8], [10, -1, 8, 7]]
# An exercise, the value or the phrase that must come out, and ways to type it, with | between.
TYPED = [
    (SCORES, [2, -2, 0], "2 -2 0|[2, −2, 0]|【2，-2，0】|2、-2、0|(2,-2,0)|2; -2; 0|[ 2 -2  0]"),
    (SCORES, [2, -2, 0], "２，－２，０。|2,-2 0|{2, –2, 0},|[+2, -2., 00]|a=2, b=-2, c=0"),
    (SCORES, [2, -2, 0], "answer_1_1 = [2, -2, 0]  # mine|np.array([2, -2, 0])|[(2), (-2), 0]"),
    (SCORES, [2, -2, 0], "[2*2 - 2, 0 - 2, (3 - 3)]|[2 * x for x in (1, -1, 0)]"),
    (SCORES, [100, 200, 300], "100,200,300|100 200 300"),
    (SCORES, [2, 3, 4], "2, 3 and 4|2, 3, and 4|2、3和4"),
    (SCORES, "range", "2-7|2..7|2 to 7|2～7|2, 3, …, 7"),
    (SCORES, [[35, 15], [31, 22]], "[[35,15],[31,22]]|(35, 15), (31, 22)"),
    (SCORES, [2, -2], "2 -2|2, -2"),
    (SCORES, "brackets", "[2, -2, 0|2, -2, 0)"),
    (SHARES, [0.3, 0.2, 0.5], "30%, 20%, 50%|30 % 20 % 50 %|30％、20％、50％|0,3; 0,2; 0,5"),
    (SHARES, [0.3, 0.2, 0.5], "0,3 0,2 0,5|0,3, 0,2, 0,5|0。3，0。2，0。5|3/10 1/5 ½|.3,.2,.5"),
    (POINTS, "percent", "-4%, 11%"),
    (COUNT, 186000, "186,000|186 000|186，000|186'000|186_000|1.86e5|[186,000]|1.86×10⁵"),
    (COUNT, 186000, "1.86 x 10^5|30 * (4,000 + 2,200)|30 · 6200 = 186,000."),
    (COUNT, "oneNumber", "186, 0|186 0|1,2,3"),
    (LOSS, 6.55, "6,55|≈ 6.55|ln(700)|-log(1/700)|√42.9|6.55\u200b|$6.55$"),
    (LOSS, "comma", "6,551"),
    (LOSS, 1.5, "1½"),
    (TABLE, ROWS, "[13,5,10,8],[10,-1,8,7]|[13 5 10 8; 10 -1 8 7]|13, 5, 10, 8；10, -1, 8, 7"),
    (TABLE, ROWS, "[[13 5 10 8] [10 -1 8 7]]|(13, 5, 10, 8)(10, -1, 8, 7)|13 5 10 8, 10 -1 8 7"),
]
READ = """import { asPython } from "%s";
const read = ([typed, form]) => {
  try { return asPython(typed, form) } catch (unclear) { return unclear.message }
};
console.log(JSON.stringify((await new Response(Deno.stdin.readable).json()).map(read)));"""


def test_a_number_or_list_is_read_as_it_was_meant():
    cases = [(name, text, meant) for name, meant, texts in TYPED for text in texts.split("|")]
    asked = json.dumps([[text, form_of(catalogue.find(name))] for name, text, _ in cases])
    result = run("deno", "eval", READ % (runtime.WEB / "typed.js").as_uri(), input=asked)

    def is_meant(python, meant):
        if isinstance(meant, str) or python.isalpha():
            return python == meant
        value = eval(python, {"np": np})
        return np.shape(value) == np.shape(meant) and np.allclose(value, meant, 0, 0.002)

    read = zip(cases, json.loads(result.stdout), strict=True)
    assert [
        (text, python) for (_, text, meant), python in read if not is_meant(python, meant)
    ] == []
