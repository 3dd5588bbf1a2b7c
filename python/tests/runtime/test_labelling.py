import numpy as np
import pytest
from matplotlib.figure import Figure

from repcheck import RepcheckWarning
from repcheck._runtime.labelling import name_axis, name_points

NAMES = [f"layer {i}" for i in range(40)]


def are_apart(texts):
    boxes = [text.get_window_extent() for text in texts]
    return all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize("axis", "xy")
def test_names_follow_the_size_of_the_figure_up_to_the_users_choice(axis):
    ax = Figure((3, 3), layout="constrained").add_subplot()
    name_axis(ax, axis, NAMES)
    ax.tick_params(labelsize=12)
    for inches in 3, 12:
        ax.figure.set_size_inches(inches, inches)
        ax.figure.draw_without_rendering()
        texts = getattr(ax, f"get_{axis}ticklabels")()
        assert [text.get_text() for text in texts] == NAMES and are_apart(texts)
    assert texts[0].get_size() == 12


def test_only_counted_labels_are_thinned_and_too_many_names_are_told():
    ax = Figure().add_subplot()
    with pytest.warns(RepcheckWarning, match="1,000 names, so these 1,001"):
        name_axis(ax, "x", [f"layer {i}" for i in range(1001)])
    assert [int(text.get_text()) for text in ax.get_xticklabels()] == ax.get_xticks().tolist()
    assert 20 < len(ax.get_xticks()) <= 50


def test_points_that_lie_on_one_another_are_all_named():
    ax, points = Figure().add_subplot(), np.repeat([[0.3, 0.3], [0.7, 0.6]], 20, axis=0)
    name_points(ax, points, NAMES)
    assert [text.get_text() for text in ax.texts] == NAMES and are_apart(ax.texts)
