import numpy as np
import pytest

from causalweave.stats.bitsets import pack, unpack


@pytest.mark.parametrize("count", [1, 63, 64, 65, 200])
def test_member_v_is_bit_v_and_unpacking_gives_the_set_back(count):
    members = np.random.default_rng(count).random((5, count)) < 0.5
    words = pack(members)
    assert [bool(words[2, v // 64] >> (v % 64) & 1) for v in range(count)] == members[2].tolist()
    np.testing.assert_array_equal(unpack(words, count), members)
