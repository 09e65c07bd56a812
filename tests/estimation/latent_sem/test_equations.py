import json

import msgspec

from causalweave.estimation.latent_sem.equations import (
    Equation,
    Equations,
    EquationTerm,
    FittedLatent,
    Latent,
    LatentCovariance,
    ParameterEstimate,
)

KNOWN, BELIEVED = ParameterEstimate(1.5, 1.0, 2.0, "data"), ParameterEstimate(0.25, None, None, "prior")
FITTED = Equations(
    1200,
    (Equation("ill", "yes", BELIEVED, (EquationTerm("town", "Ayr", KNOWN, assumed=True),), BELIEVED),),
    (FittedLatent(Latent("age", ("ill", "pay"), 40, 12, (0.3, None), "expert"), (BELIEVED, BELIEVED)),),
    (LatentCovariance(("ill", "pay"), ("age",), KNOWN),),
    ("A note.",),
)


def test_the_stored_form_reads_back_past_unknown_keys():
    stored = json.dumps(FITTED, default=lambda value: vars(value) | {"newer": [1]})
    assert msgspec.json.decode(stored, type=Equations) == FITTED


def test_the_text_gives_each_number_with_what_it_rests_on():
    assert str(FITTED).splitlines()[1:] == [
        "P(ill=yes)",
        "  intercept: 0.25 (prior)",
        "  town=Ayr: 1.5 (1 to 2; data), arrow assumed",
        "  age (hidden): 0.25 (prior)",
        "  noise variance: 0.25 (prior)",
        "age (hidden cause of ill and pay; mean 40 and sd 12 from the expert)",
        "Covariance of ill and pay through age: 1.5 (1 to 2; data)",
        "A note.",
    ]
