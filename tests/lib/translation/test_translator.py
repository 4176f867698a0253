import json
import zipfile

import keras
import numpy as np
import pytest

from tests.conftest import ROOT, run
from tests.lib.model.helpers import random_ids, small_model
from tfx_lib import Transformer, Translator
from tfx_lib.text.tokens import Vocabulary
from tfx_lib.training import masked_loss


@pytest.fixture
def translator():
    return Translator(small_model(n_layer=1), Vocabulary("abcdefg中"))


@pytest.mark.slow
def test_a_saved_model_gives_the_same_output_in_a_new_process(translator, tmp_path):
    ids = random_ids(2, 5)
    translator.save(tmp_path / "m.keras")
    code = (
        "import tfx_lib, keras, numpy as np\n"
        f"model, ids = keras.models.load_model('m.keras'), np.array({ids.tolist()})\n"
        "np.savez('out', logits=model((ids, ids)), text=model.translate(['ab中']))"
    )
    result = run("python", "-c", code, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    out = np.load(tmp_path / "out.npz")
    np.testing.assert_array_equal(out["logits"], translator((ids, ids)))
    assert out["text"].tolist() == translator.translate(["ab中"])


def test_a_file_of_format_1_still_opens_whole():
    stored = json.loads((ROOT / "tests/stored/format-1.json").read_text())
    translator = Translator.load(ROOT / "tests/stored/format-1.keras")
    ids = np.array(stored["ids"])
    np.testing.assert_allclose(translator((ids, ids)), stored["logits"], atol=1e-4)
    assert (translator.task, translator.read("1998/2/26")) == ("dates", stored["ids"][0])


def test_a_newer_format_is_refused(translator, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("tfx_lib.translation.translator.FORMAT_VERSION", 99)
        translator.save(tmp_path / "m.keras")
    with pytest.raises(ValueError, match="cannot be opened: its format, 99, needs a newer tfx-lib"):
        Translator.load(tmp_path / "m.keras")


@pytest.mark.parametrize("damage", ["empty", "cut short", "one byte", "no weights", "other model"])
def test_a_damaged_file_gets_one_line(translator, tmp_path, damage):
    path = tmp_path / "m.keras"
    translator.save(path)
    data = bytearray(path.read_bytes())
    if damage == "other model":
        translator.model.save(path)
    elif damage == "no weights":
        with zipfile.ZipFile(path) as archive:
            config = archive.read("config.json")
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("config.json", config)
    else:
        data[len(data) // 2] ^= 1
        path.write_bytes(data[: {"empty": 0, "cut short": 9000}.get(damage)])
    with pytest.raises(ValueError, match=r"\A.*m\.keras (is damaged|holds a Transformer).*\Z"):
        Translator.load(path)


def test_a_failed_save_leaves_the_old_file(translator, tmp_path, monkeypatch):
    def disk_full(_, path):
        path.write_text("half")
        raise OSError("No space left on device")

    (tmp_path / "m.keras").write_text("old")
    monkeypatch.setattr(keras.Model, "save", disk_full)
    with pytest.raises(OSError, match="No space"):
        translator.save(tmp_path / "m.keras")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_text_the_model_cannot_take_is_refused(translator):
    with pytest.raises(ValueError, match="13 tokens; it needs 1 to 12"):
        translator.translate(["a" * 13])
    with pytest.raises(TypeError, match="list of texts"):
        translator.translate("abc")
    assert translator.translate([]) == []


def test_a_name_that_could_not_be_opened_is_refused(translator, tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.keras"):
        translator.save(tmp_path / "t.h5")
    assert list(tmp_path.iterdir()) == []


def test_a_link_to_a_file_with_no_suffix_opens(translator, tmp_path, symlinks):
    translator.save(link := tmp_path / "m.keras")
    link.symlink_to(link.rename(tmp_path / "blob"))
    assert Translator.load(link).count_params() == translator.count_params()


@pytest.mark.slow
def test_a_model_compiled_with_our_loss_opens_saves_and_learns_in_a_new_process(tmp_path):
    model = Transformer(9, 8, model_dim=8, n_layer=1)
    model.compile("adam", masked_loss)
    model.save(tmp_path / "m.keras")
    script = """
import tfx_lib, keras, numpy as np
keras.saving.load_model("m.keras").save("n.keras")
model, ids = keras.saving.load_model("n.keras"), np.array([[3, 4, 0]])
print(model.train_on_batch((ids, ids), ids))
"""
    result = run("python", "-c", script, cwd=tmp_path)
    ids = np.array([[3, 4, 0]])
    assert result.returncode == 0, result.stderr
    assert float(result.stdout) == pytest.approx(float(masked_loss(ids, model((ids, ids)))), 1e-2)
