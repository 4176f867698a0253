"""The live translator against Keras on the same parameters."""

import numpy as np
import pytest
from keras import ops

from tests.course.cli.test_models import invoke
from tests.lib.viz.helpers import MARKUP, assert_printed, shown_matrix, untrained
from tfx_lib import MultiHead, Translator, scaled_dot_product_attention, viz
from tfx_lib.decoding import greedy_decode
from tfx_lib.text import dates
from tfx_lib.text.tokens import EOS_ID, GO_ID, pad

browser, slow = pytest.mark.browser, pytest.mark.slow

STEPS = "labels => labels.map(label => [label.textContent, label.dataset.logits])"


def in_keras(translator, texts):
    """The generated ids, each step's logits, and the attention weights."""
    sources = pad([translator.read(text) for text in texts])
    written = greedy_decode(translator.model, sources)
    read = pad([[GO_ID, *row[:-1]] for row in written])
    logits, weights = translator.model((sources, read), return_weights=True)
    return written, np.asarray(logits), weights


def assert_same_steps(frame, translator, written, logits):
    tokens, numbers = zip(*frame.eval_on_selector_all("#steps label", STEPS), strict=True)
    ids = list(written[: [*written, EOS_ID].index(EOS_ID) + 1])
    assert list(tokens) == [translator.vocabulary.tokens[i] for i in ids]
    shown = np.array([row.split() for row in numbers], dtype=float)
    assert np.abs(shown - logits[: len(ids)]).max() < 1e-3
    assert frame.text_content("#answer") == translator.vocabulary.decode(written)


@browser
@slow
def test_200_typed_dates_get_the_tokens_and_logits_of_keras(
    translator, trained_file, new_page, tmp_path
):
    path = tmp_path / "my page 页.html"
    result = invoke("export", trained_file, "--out", path)
    assert (result.exit_code, result.stderr) == (0, "")
    page = new_page()
    page.goto(path.as_uri())
    texts = [source for source, _ in dates.split().held_out[:200]]
    written, logits, _ = in_keras(translator, texts)
    unrounded, _, _ = in_keras(Translator.load(trained_file), texts)
    assert written.tolist() == unrounded.tolist()
    for i, text in enumerate(texts):
        page.fill("#text", text)
        assert_same_steps(page, translator, written[i], logits[i])


@browser
@slow
def test_steps_and_heads_show_the_numbers_of_keras(translator, outputs, embed):
    viz.live_translator(translator, "04-11-09")
    assert len(outputs[0]["text/html"].encode()) < 320_000
    frame = embed()
    _, logits, weights = in_keras(translator, ["04-11-09"])
    for _ in range(3):
        frame.get_by_role("button", name="Next").press("Enter")
    assert "<GO> 0 9 / and" in frame.text_content("#step-note")
    assert frame.text_content("#probabilities tbody th") == "Nov"
    percent = float(frame.text_content("#probabilities tbody td").rstrip("%"))
    assert percent == pytest.approx(100 * float(ops.softmax(logits[0, 3]).numpy().max()), abs=0.1)
    for kind, layer, head in (("encoder", 0, 1), ("decoder", 1, 3), ("cross", 2, 0)):
        frame.get_by_role("radio", name=kind).check()
        frame.get_by_role("radio", name=f"layer {layer + 1}, head {head + 1}").check()
        assert_printed(shown_matrix(frame), weights[kind][layer][0, head])


@browser
@slow
def test_a_head_switched_off_gives_zeros_as_in_python(translator, embed):
    def silence(attention, heads):
        def attend(q, k, v, mask):
            output, weights = scaled_dot_product_attention(q, k, v, mask)
            return output * np.float32([h not in heads for h in range(4)])[:, None, None], weights

        attention.attend = attend

    def compare():
        written, logits, _ = in_keras(translator, ["98-02-26"])
        assert_same_steps(frame, translator, written[0], logits[0])

    viz.live_translator(translator)
    frame = embed()
    encoder, decoder = translator.model.encoder.stack, translator.model.decoder.stack
    for kind, layer, head, attention in (
        ("encoder", 1, 2, encoder[0].self_attention),
        ("decoder", 2, 4, decoder[1].self_attention),
        ("cross", 3, 1, decoder[2].cross_attention),
    ):
        frame.get_by_role("radio", name=kind).check()
        frame.get_by_label(f"layer {layer}, head {head} on").press("Space")
        silence(attention, [head - 1])
        compare()
    frame.get_by_text("Switch these 12 off").click()
    for layer in decoder:
        silence(layer.cross_attention, range(4))
    compare()
    assert "The calendar says 26/Feb/1998" in frame.text_content("#effect")
    assert "1 under “Encoder”, 1 under “Decoder”, 12 under “Cross”" in frame.text_content("#effect")
    frame.get_by_text("Switch all on").click()
    assert frame.text_content("#answer") == "26/Feb/1998"


@browser
def test_typed_dates_are_read_and_refused_as_in_python(embed):
    translator = untrained(dates.VOCABULARY.symbols, max_len=8)
    translator.task = "dates"
    viz.live_translator(translator)
    frame = embed()
    accepted = ["1998-2-6", " 75.12.31 ", "９８－０２－２６", "00/2/29", "2034/12/31", "32.1.1"]
    accepted += ["1998年2月26日", "04 年 11 月 9 号", "1998年2月2"]
    refused = ["1998年2月", "1998年2月30日", "2月26日1998年", "26-02-1998", "98-02-30"]
    refused += ["", "98-02", "98-02/26", "01/02/03", "35-01-01", "74-12-31", "1974-12-31"]
    refused += ["0098-02-26", "99-02-29", "98-13-01", "98-00-10", "98-01-00", "98-12-99"]
    refused += ["<EOS>", "</script><b>x", "98-Feb-26", "٩٨-02-26", "😀" * 30, "9" * 900]
    for text in accepted:
        frame.fill("#text", text)
        assert frame.text_content("#source") == dates.normalise(text)
        assert frame.text_content("#message") == ""
    for text in refused:
        frame.fill("#text", text)
        frame.press("#text", "Enter")
        with pytest.raises(ValueError) as error:
            dates.normalise(text)
        assert frame.inner_text("#message") == str(error.value)
        assert frame.locator("#answer, #effect").filter(visible=True).count() == 0
    tops = set()
    for text in ("1998-02-26", "1998年2月26日"):
        for end in range(len(text) + 1):
            frame.fill("#text", text[:end])
            assert frame.get_attribute("#text", "aria-invalid") == "false"
            tops.add(frame.eval_on_selector("#workings", "node => node.offsetTop"))
    assert len(tops) == 1


@browser
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"pre_norm": False, "activation": "gelu", "learned_positions": True},
        {"tied_outputs": 11},
    ],
)
def test_any_translator_runs_and_its_tokens_stay_text(embed, settings):
    translator = untrained([*MARKUP, "a", "ab"], **settings)
    viz.live_translator(translator)
    frame = embed()
    for text in ("aab", "注意a", "".join(MARKUP)):
        frame.fill("#text", text)
        written, logits, _ = in_keras(translator, [text])
        assert_same_steps(frame, translator, written[0], logits[0])
    assert frame.locator(".keys div").all_text_contents() == MARKUP
    for text in ("", "a" * 7, "az", "<EOS>"):
        frame.fill("#text", text)
        frame.press("#text", "Enter")
        with pytest.raises(ValueError) as error:
            translator.read(text)
        assert frame.inner_text("#message") == str(error.value)


@browser
def test_a_generated_pad_is_hidden_from_later_steps(embed):
    translator = untrained()
    translator.model.to_logits.bias.assign([20, 0, 0, 0, 0, 0])
    viz.live_translator(translator, "abc")
    written, logits, _ = in_keras(translator, ["abc"])
    assert written.tolist() == [[0] * 6]
    assert_same_steps(embed(), translator, written[0], logits[0])


def test_a_model_that_the_page_would_get_wrong_is_refused():
    class Rotary(MultiHead):
        pass

    swapped, patched, broken = untrained(), untrained(), untrained()
    swapped.model.encoder.stack[1].self_attention.__class__ = Rotary
    patched.model.decoder.stack[0].cross_attention.attend = lambda *inputs: inputs
    broken.model.to_logits.bias.assign([np.nan] * 6)
    for translator, cause in (
        (swapped, "Rotary in place of MultiHead"),
        (patched, "was replaced"),
        (broken, "NaN"),
        (untrained(activation="tanh"), "relu and gelu"),
        (untrained(model_dim=192), "up to 2,000,000 parameters"),
    ):
        with pytest.raises(ValueError, match=cause):
            viz.live_translator(translator)
    with pytest.raises(TypeError, match="takes a Translator"):
        viz.live_translator(broken.model)


def test_export_never_writes_over_the_model(tmp_path):
    model = tmp_path / "model.keras"
    model.write_text("mine")
    result = invoke("export", model, "--out", model)
    assert result.exit_code == 1 and "must end in .html" in result.stderr
    assert model.read_text() == "mine"
