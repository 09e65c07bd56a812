import re

import pytest

from causalweave import InputError
from causalweave.expert.tuning.examples import from_pairs


def pairs(folder, rows):
    (folder / "pairs.csv").write_text("\n".join(["a,b,answer", *rows]))
    return folder / "pairs.csv"


def test_a_pair_gives_its_true_and_false_claims_and_stays_on_one_side(tmp_path):
    rows = [*(f"x{number},y{number},b->a" for number in range(9)), "x9,y9,none", "p,q,unsure"]
    examples, _ = from_pairs(pairs(tmp_path, rows), {"x0": "mud", "y0": "rain"}, "a farm", seed=1)
    answers = {prompt.split("Claim: ")[1].split("\n")[0]: true for side in examples[:2] for prompt, true in side}
    assert answers["rain directly causes mud."]
    assert answers["mud is directly caused by rain."]
    assert answers["Neither x9 nor y9 directly causes the other."]
    assert not answers["mud directly causes rain."]
    assert not answers["x9 directly causes y9."]
    assert [len(side) for side in examples[:2]] == [8 * 6, 2 * 6]
    training, held_out = (
        {name for prompt, _ in side for name in re.findall(r"x\d|mud", prompt)} for side in examples[:2]
    )
    assert not training & held_out
    assert all(prompt.startswith("Topic: a farm.") for prompt, _ in examples.training)


@pytest.mark.parametrize(("rows", "message"), [(["a,b,a->b"], "too few pairs"), (["a,b,yes"], "row 1: 'yes' is not")])
def test_too_few_or_bad_pairs_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        from_pairs(pairs(tmp_path, rows), None, "", seed=0)
