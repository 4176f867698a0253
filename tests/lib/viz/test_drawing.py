"""Plots as SVG."""

from xml.etree import ElementTree

import numpy as np
from matplotlib.figure import Figure

from tfx_lib.viz.drawing import to_svg


def drawing(n_points=3):
    figure = Figure(layout="constrained")
    ax = figure.subplots()
    ax.scatter(*np.random.default_rng(0).normal(size=(2, n_points)))
    ax.set(title="a <b> & c\nand a second line", xlabel="step")
    return to_svg(figure)


def test_labels_are_text_and_the_lines_of_one_share_a_centre():
    root = ElementTree.fromstring(drawing())
    assert "step" in [text.text for text in root.findall(".//{*}text")]
    lines = root.findall(".//{*}g[@class='lines']/{*}text")
    assert [line.text for line in lines] == ["a <b> & c", "and a second line"]
    assert {line.get("text-anchor") for line in lines} == {"middle"}
    left = [float(line.get("transform").split("(")[1].split()[0]) for line in lines]
    first, second = (x + float(line.get("x")) for x, line in zip(left, lines, strict=True))
    assert abs(first - second) < 0.5 < abs(left[0] - left[1])


def test_the_same_figure_gives_the_same_file():
    assert drawing() == drawing()


def test_a_crowd_of_points_becomes_pixels():
    assert "<image" not in drawing()
    assert "<image" in drawing(5000) and drawing(5000).count("<use") < 50
