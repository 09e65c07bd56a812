"""P-values, kept as logarithms so that strong dependences stay apart, and the two outcomes that have none."""

import math

from causalweave.parallel import kernel

_PRECISION = 1e-15


@kernel
def log_chi_square_tail(statistic: float, freedom: int) -> float:
    """log P(χ² ≥ statistic), by the series and the continued fraction of the incomplete gamma function."""
    shape, x = freedom / 2, statistic / 2
    if x <= 0:
        return 0.0
    if freedom == 1 and x < 500:
        return math.log(math.erfc(math.sqrt(x)))
    log_front = shape * math.log(x) - x - math.lgamma(shape)
    if x < shape + 1:
        term = total = 1 / shape
        while term > _PRECISION * total:
            shape += 1
            term *= x / shape
            total += term
        return math.log1p(-math.exp(log_front) * total)
    denominator = x + 1 - shape
    upper, lower, change, step = math.inf, 1 / denominator, 0.0, 0
    fraction = lower
    while abs(change - 1) > _PRECISION:
        step += 1
        numerator = step * (shape - step)
        denominator += 2
        upper, lower = denominator + numerator / upper, 1 / (denominator + numerator * lower)
        change = upper * lower
        fraction *= change
    return log_front + math.log(fraction)
