"""Each planted fault is found by a probe, and no probe accuses a sound model."""

import keras
import numpy as np
import pytest

from tests.lib.model.helpers import small_model
from tfx_lib import Transformer
from tfx_lib.debugging import planted_faults, probes
from tfx_lib.text import dates
from tfx_lib.text.tokens import EOS_ID, GO_ID, encode_pairs, pad
from tfx_lib.training import Trainer, shuffled_batches, warmup_cosine

WIRING = [
    probes.repeatability,
    probes.future_leak,
    probes.extra_padding,
    probes.source_use,
    probes.attention_rows,
]
EVERY = [*WIRING, probes.teacher_forcing_gap, probes.overfit_one_batch]
SPLIT = dates.split()
DATES = encode_pairs(planted_faults.without_zeros(SPLIT.held_out[:64]), dates.VOCABULARY)


def ragged(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    sources = [rng.integers(3, 11, rng.integers(2, 8)).tolist() for _ in range(n_rows)]
    targets = [[GO_ID, *rng.integers(3, 11, rng.integers(1, 4)), EOS_ID] for _ in range(n_rows)]
    return pad(sources), pad(targets)


def accusers(model, batch):
    return {probe.__name__ for probe in WIRING if probe(model, *batch).status == "fault"}


def build(number, seed=0):
    keras.utils.set_random_seed(seed)
    return planted_faults.build(number)


def train(case, seed=0):
    pairs = encode_pairs(planted_faults.without_zeros(SPLIT.train), dates.VOCABULARY)
    case.trainer.run(shuffled_batches(*pairs, seed=seed), warmup_cosine(0.01, 30, 200))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (0, set()),
        (1, {"future_leak"}),
        (2, set()),  # in the trainer
        (3, {"extra_padding"}),
        (4, {"extra_padding", "source_use"}),
        (5, {"repeatability"}),
        (6, {"extra_padding", "attention_rows"}),
        (7, set()),  # in the generating loop
    ],
)
def test_wiring_faults_are_found_before_training(number, expected, seed):
    assert accusers(build(number, seed).model, DATES) == expected


@pytest.mark.parametrize(
    ("seed", "n_rows", "settings"),
    [
        (0, 4, {}),
        (1, 1, {"n_head": 1, "n_layer": 1}),
        (2, 3, {"pre_norm": False, "drop_rate": 0.3}),
        (3, 9, {"learned_positions": True, "activation": "gelu"}),
        (4, 5, {"model_dim": 33, "n_head": 3, "max_len": 7}),
        (5, 2, {"model_dim": 128, "n_layer": 4, "pre_norm": False}),
    ],
)
def test_a_new_sound_model_is_not_accused(seed, n_rows, settings):
    keras.utils.set_random_seed(seed)
    model = Transformer(**{"n_vocab": 11, "max_len": 12, "n_layer": 2} | settings)
    batch = ragged(n_rows, seed)
    assert [probe(model, *batch).status for probe in WIRING] == ["ok"] * len(WIRING)
    assert probes.teacher_forcing_gap(model, *batch).status != "fault"


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"pre_norm": False, "drop_rate": 0.1}])
def test_a_sound_model_memorises_and_gets_its_parameters_back(settings):
    settings = {"n_layer": 1, "model_dim": 32} | settings
    model = small_model(**settings)
    trainer = Trainer(model)
    for seed in range(3):
        keras.utils.set_random_seed(seed)
        before = Transformer(11, 12, **settings).get_weights()
        model.set_weights(before)
        trainer.reset()
        sources, targets = ragged(12, seed)
        sources[1] = sources[0]  # one source with two targets is the data's fault
        step = trainer.step if seed else None
        assert probes.overfit_one_batch(model, sources, targets, step).status == "ok"
        assert all(map(np.array_equal, model.get_weights(), before))


@pytest.mark.slow
@pytest.mark.parametrize("number", [2, 4])
def test_a_model_that_cannot_memorise_is_found(number):
    case = build(number)
    assert probes.overfit_one_batch(case.model, *DATES, case.trainer.step).status == "fault"


@pytest.mark.slow
def test_a_trained_sound_model_is_cleared_and_a_broken_loop_is_not():
    case, broken = build(0), build(7)
    for seed in range(3):
        case.model.set_weights(build(0, seed).model.get_weights())
        case.trainer.reset()
        train(case, seed)
        assert accusers(case.model, DATES) == set()
        for generate in (None, case.generate):
            assert probes.teacher_forcing_gap(case.model, *DATES, generate).status == "ok"
        broken.model.set_weights(case.model.get_weights())
        assert probes.teacher_forcing_gap(broken.model, *DATES, broken.generate).status == "fault"


@pytest.mark.slow
def test_a_leak_opens_a_gap_to_teacher_forcing():
    case = build(1)
    train(case)
    assert probes.teacher_forcing_gap(case.model, *DATES).status == "fault"


def test_any_function_can_be_probed():
    def copier(inputs):
        """Predicts its source, token by token."""
        sources, targets = inputs
        return np.eye(11)[sources[:, : targets.shape[1]]]

    sources = np.array([[3, 4, EOS_ID], [5, EOS_ID, 0], [6, 7, EOS_ID]])
    targets = np.column_stack([[GO_ID] * 3, sources])
    assert probes.future_leak(copier, sources, targets).status == "ok"
    assert probes.teacher_forcing_gap(copier, sources, targets).status == "ok"
    reverse = probes.teacher_forcing_gap(copier, sources, targets, lambda ids: ids[::-1])
    assert repr(reverse) == "fault: 100% right with teacher forcing, 33% generated."


def test_a_leak_from_the_last_position_alone_is_found():
    def peeks(inputs):
        targets = inputs[1].copy()
        targets[:, -2] = targets[:, -1]
        return np.eye(27)[targets]

    assert probes.future_leak(peeks, *DATES).status == "fault"


def test_a_model_that_wavers_is_not_accused_of_other_faults():
    model = build(5).model
    for probe in (*WIRING[1:4], probes.teacher_forcing_gap):
        assert probe(model, *DATES).status == "unclear"


def test_nan_is_a_fault():
    def model(inputs):
        return np.full((*inputs[1].shape, 27), np.nan)

    assert "NaN" in probes.repeatability(model, *DATES).message


def test_parameters_come_back_when_the_step_fails():
    model = small_model(n_layer=1)
    before = model.get_weights()

    def step(*_):
        model.set_weights([w + 1 for w in before])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        probes.overfit_one_batch(model, *ragged(4), step)
    assert all(map(np.array_equal, model.get_weights(), before))


@pytest.mark.parametrize("probe", EVERY)
@pytest.mark.parametrize(
    ("sources", "targets", "cause"),
    [
        ([3, 4], [[1, 3, 2]], "must be integers"),
        ([[3.0, 4.0]], [[1, 3, 2]], "must be integers"),
        ([[3, 4], [5, 6]], [[1, 3, 2]], "2 sources for 1 targets"),
        ([[3, 0, 4]], [[1, 3, 2]], "padding last"),
        ([[3, 4]], [[3, 4, 2]], "<GO>"),
    ],
)
def test_a_bad_batch_is_refused(probe, sources, targets, cause):
    with pytest.raises(ValueError, match=cause):
        probe(None, sources, targets)


def test_output_that_is_not_logits_is_refused():
    with pytest.raises(ValueError, match="need logits"):
        probes.future_leak(lambda inputs: inputs[1], *DATES)


def test_the_cases_dates_lose_only_their_leading_zeros():
    pairs = [("00-02-06", "06/Feb/2000"), ("09-10-20", "20/Oct/2009")]
    assert planted_faults.without_zeros(pairs) == [("00-2-6", "6/Feb/2000"), pairs[1]]
    with pytest.raises(ValueError, match="0 to 7"):
        planted_faults.build(8)
