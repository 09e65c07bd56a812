import pytest

from causalweave import InputError
from causalweave.table.candidates import Candidate, read_candidates


def test_a_file_and_a_list_give_the_same_candidates(tmp_path):
    (tmp_path / "causes.csv").write_text("name,description,mean,sd\nage,in years,50,10\ndiet,,,\n")
    listed = [{"name": "age", "description": "in years", "mean": 50, "sd": 10}, "diet"]
    expected = Candidate("age", "in years", 50, 10), Candidate("diet")
    assert read_candidates(tmp_path / "causes.csv") == read_candidates(listed) == expected


@pytest.mark.parametrize(
    "listed", [["age", "age"], [""], [{"name": "age", "mean": 1}], [{"name": "a", "mean": 1, "sd": 0}]]
)
def test_a_bad_candidate_is_refused_with_its_place(listed):
    with pytest.raises(InputError, match=r"confounders\[\d\]"):
        read_candidates(listed)


def test_a_mean_with_a_comma_is_read_only_where_it_cannot_mark_thousands():
    assert read_candidates([{"name": "pay", "mean": "12,5", "sd": "3"}])[0].mean == 12.5
    with pytest.raises(InputError, match="'12,500'"):
        read_candidates([{"name": "pay", "mean": "12,500", "sd": "300"}])
