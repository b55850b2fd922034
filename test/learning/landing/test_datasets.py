import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from drone_stack.core.errors import DroneStackError
from drone_stack.learning.landing import legends
from drone_stack.learning.landing.datasets import Pair, read_dataset, split, zoom_test
from drone_stack.learning.landing.labels import IGNORE, bits, read_legend
from drone_stack.perception.landing.classes import Ground

PAVED, PERSON, VEHICLE = (bits(g) for g in (Ground.PAVED, Ground.PERSON, Ground.VEHICLE))


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(array, np.uint8)).save(path)
    return path


def halves(left, right, size=48):
    return np.array([[left] * (size // 2) + [right] * (size // 2)] * size, np.uint8)


PHOTO = halves((200, 0, 0), (0, 0, 200))


@pytest.mark.parametrize("nest", ["", "download/data"])
@pytest.mark.parametrize(
    ("image", "mask", "values", "group"),
    [
        ("original_images/007.jpg", "label_images_semantic/007.png", (1, 15), "007"),
        ("JPEGImages/040001_003.jpg", "SegmentationClass/040001_003.png", (10, 1), "040001"),
        ("val/seq2/Images/0.png", "val/seq2/Labels/0.png", ((128, 64, 128), (64, 64, 0)), "seq2"),
        ("train/images/swiss_1.png", "train/ground_truth/swiss_1.png", (3, 9), "swiss"),
        ("images/a/o_4.png", "ground_truth/a/o_4.png", ((135, 135, 135), (240, 255, 0)), "o"),
    ],
)
def test_published_layouts(tmp_path, nest, image, mask, values, group):
    save(tmp_path / nest / image, PHOTO)
    save(tmp_path / nest / mask, halves(*values))
    (pair,) = read_dataset(tmp_path)
    pixels, labels = pair.load()
    assert (pair.group, labels[0, 0], labels[0, -1]) == (group, PAVED, PERSON)
    assert pixels[0, 0, 0] > 150


@pytest.mark.parametrize("suffix", ["", "_noBoundary"])
def test_potsdam_is_cut_into_views_and_zoomed_as_in_the_paper(tmp_path, suffix):
    save(tmp_path / "2_Ortho_RGB/2_Ortho_RGB/top_potsdam_2_10_RGB.tif", PHOTO)
    mask = tmp_path / f"5_Labels_all{suffix}/top_potsdam_2_10_label{suffix}.tif"
    save(mask, halves((255, 255, 255), (252, 255, 0)))
    pairs = read_dataset(tmp_path)
    labels = np.array([pair.load()[1] for pair in pairs])
    assert labels.shape == (36, 8, 8) and len({pair.group for pair in pairs}) == 1
    assert (labels == PAVED).sum() == (labels == VEHICLE).sum() == 48 * 24
    assert [pair.load()[1].shape for pair in zoom_test(pairs)] == [(8, 8)] * 5


@pytest.mark.parametrize(
    ("legend", "values"),
    [(legends.SEMANTIC_DRONE, (1, 22)), (legends.UAVID, ((128, 64, 128), (128, 0, 0)))],
)
def test_blended_edges_invent_no_class(tmp_path, legend, values):
    sharp = halves(*values)
    blended = cv2.warpAffine(sharp, np.array([[1, 0, 0.35], [0, 1, 0]]), (48, 48), borderMode=1)
    assert (blended != sharp).any()
    labels = legend.read(save(tmp_path / "blended.png", blended))
    assert set(labels.ravel()) == set(legend.read(save(tmp_path / "sharp.png", sharp)).ravel())


@pytest.mark.parametrize(
    ("legend", "values", "named"),
    [
        (legends.UAVID, ((0, 0, 0), (10, 200, 250)), "10, 200, 250"),
        (legends.AEROSCAPES, (1, 77), "77"),
    ],
)
def test_a_large_unknown_area_is_named(tmp_path, legend, values, named):
    with pytest.raises(DroneStackError, match=named):
        legend.read(save(tmp_path / "mask.png", halves(*values)))


def test_palette_masks_are_read_as_indices_or_colours_as_the_table_says(tmp_path):
    mask = Image.fromarray(halves(0, 1)).convert("P")
    mask.putpalette([9, 9, 9, 200, 0, 0])
    mask.save(tmp_path / "mask.png")
    for table in ("name,index\nroad,0.0\nperson,1", "Name;R;G;B\nPerson;200;0;0\nRoad;9;9;9"):
        (tmp_path / "classes.csv").write_text(table)
        labels = read_legend(tmp_path / "classes.csv").read(tmp_path / "mask.png")
        assert (labels[0, 0], labels[0, -1]) == (PAVED, PERSON)


def test_coarse_and_own_classes(tmp_path):
    table = tmp_path / "classes.csv"
    table.write_text("name,index,class\nground,0,\nhelipad,1,paved\nbackground,2,\nvegetation,3,")
    ground, helipad, background, vegetation = read_legend(table).labels
    assert ground == bits(Ground.PAVED, Ground.SOIL, Ground.GRASS)
    assert (helipad, background) == (PAVED, IGNORE) and vegetation & bits(Ground.GRASS)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("name,index\npavd,0", "did you mean 'paved'"),
        ("name,index\nroad,0\ncar,0", "same index"),
        ("name,index\nroad,x", "index of road"),
        ("name,index\nroad,1.5", "whole number"),
        ("name,r,g,b\nroad,0,0,300", "0 to 255"),
        ("name,colour\nroad,red", "index column"),
    ],
)
def test_a_bad_table_names_its_cause(tmp_path, table, cause):
    (tmp_path / "classes.csv").write_text(table)
    with pytest.raises(DroneStackError, match=cause):
        read_legend(tmp_path / "classes.csv")


def test_a_broken_folder_names_its_cause(tmp_path):
    with pytest.raises(DroneStackError, match="no labelled photographs"):
        read_dataset(tmp_path)
    (tmp_path / "classes.csv").write_text("name,index\nroad,0")
    save(tmp_path / "images/a.png", PHOTO)
    save(tmp_path / "masks/b.png", halves(0, 0))
    with pytest.raises(DroneStackError, match="has no mask"):
        read_dataset(tmp_path)
    save(tmp_path / "masks/a.png", halves(0, 0, 20))
    with pytest.raises(DroneStackError, match="20 x 20"):
        read_dataset(tmp_path)[0].load()


@given(st.lists(st.integers(0, 30), min_size=1, max_size=200))
def test_a_split_keeps_groups_whole_and_always_leaves_something_to_train_on(groups):
    pairs = [Pair(n, n, legends.UAVID, str(group)) for n, group in enumerate(groups)]
    parts = split(pairs)
    assert parts["train"] and sum(map(len, parts.values())) == len(pairs)
    assert sum(len({pair.group for pair in part}) for part in parts.values()) == len(set(groups))
    assert split(pairs[::-1])["test"] == parts["test"][::-1]


@pytest.mark.parametrize("name", ["aeroscapes", "dronedeploy", "dubai", "potsdam", "swiss_okutama"])
def test_real_sets_load(test_data, name):
    pairs = read_dataset(test_data / "aerial" / name)
    assert len({pair.group for pair in pairs}) < len(pairs)
    assert all(pair.load()[1].any() for pair in pairs[:: len(pairs) // 4])
