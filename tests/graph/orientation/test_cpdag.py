import numpy as np
from truth import all_dags, equivalence_classes

from causalweave.graph.orientation.cpdag import compelled_arrows


def test_an_arrow_is_compelled_exactly_when_every_equivalent_dag_has_it():
    assert (len(all_dags(4)), len(equivalence_classes(4))) == (543, 185)
    for members in equivalence_classes(4):
        for arrows in members:
            np.testing.assert_array_equal(compelled_arrows(arrows), members.all(axis=0))
