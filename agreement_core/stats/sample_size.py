"""How many more cases an interval needs in order to be narrow."""

import math

TARGET_REACH = 0.05
FEWEST_CASES = 20  # on fewer, an interval's width says too little about the next cases
_NEAR_ENOUGH = 1.1  # a reach that is shown as the target, to two decimals


def more_cases_needed(
    ci_low: float | None, ci_high: float | None, n_cases: int, reach: float = TARGET_REACH
) -> int | None:
    """Returns about how many more cases like these would bring an interval to ± `reach`.

    Its width falls with the square root of the cases. The result is rounded up to two digits, and
    runs low while nearly all cases so far are of one class. It is None if the interval is narrow
    enough, undefined, or rests on too few cases to say.
    """
    if ci_low is None or ci_high is None or n_cases < FEWEST_CASES:
        return None
    too_wide = (ci_high - ci_low) / 2 / reach
    if not too_wide >= _NEAR_ENOUGH:  # also NaN
        return None
    more = math.ceil(n_cases * (too_wide**2 - 1))
    step: int = 10 ** max(len(str(more)) - 2, 0)
    return math.ceil(more / step) * step
