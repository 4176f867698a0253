import pytest
import sacrebleu

from tests.lib.text.test_pairs import PAIRS
from tfx_lib.text.scores import score


@pytest.mark.parametrize(("side", "tokenizer"), [(1, "13a"), (0, "zh")])
def test_scores_are_sacrebleu_s(side, tokenizer):
    targets = [pair[side] for pair in PAIRS]
    outputs = targets[:5] + [target.upper()[:-2] for target in targets[5:]]
    scores = score(outputs, targets)
    assert (scores.exact_match, scores.tokenizer) == (25, tokenizer)
    for ours, lower in ((scores.bleu, False), (scores.lower_cased_bleu, True)):
        theirs = sacrebleu.corpus_bleu(outputs, [targets], lowercase=lower, tokenize=tokenizer)
        assert ours == theirs.score > 0
    assert scores.chrf == sacrebleu.corpus_chrf(outputs, [targets]).score
