from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.numerics.alignment import BEND, LEAP, best_path, score_in_any_order


def path_score(similarity, path):
    costs = [{0: BEND, 1: 0, 2: BEND}.get(later - one, LEAP) for one, later in pairwise(path)]
    return (similarity[np.arange(len(path)), path].sum() - sum(costs)) / len(path)


@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 1000))
def test_the_path_is_the_best_of_all_paths(rows, columns, seed):
    similarity = np.random.default_rng(seed).uniform(-1, 1, (rows, columns))
    paths = [list(path) for path in product(range(columns), repeat=rows)]
    in_order = max(path_score(similarity, path) for path in paths if path == sorted(path))
    path, found = best_path(similarity)
    assert found == pytest.approx(in_order, abs=1e-5)
    assert path_score(similarity, path.tolist()) == pytest.approx(in_order, abs=1e-5)
    in_any_order = max(path_score(similarity, path) for path in paths)
    assert score_in_any_order(similarity) == pytest.approx(in_any_order, abs=1e-5)
