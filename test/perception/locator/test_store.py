import io
import json
import shutil
import zipfile

import numpy as np
import pytest

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import shipped
from drone_stack.perception.locator import store
from drone_stack.perception.locator.locator import Locator
from drone_stack.perception.model_file import Model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(shipped("models", "demo_route"), tmp_path / "route")


def test_a_saved_route_opens_whole(folder, tmp_path):
    route = store.open_route(folder)
    store.save_route(route, tmp_path / "copy")
    copy = store.open_route(tmp_path / "copy")
    assert (copy.camera, copy.jpegs, copy.spacing_m) == (route.camera, route.jpegs, route.spacing_m)
    assert copy.keyframes.tobytes() == route.keyframes.tobytes()


@pytest.mark.parametrize("name", [store.MANIFEST, store.KEYFRAMES, store.NETWORK])
@pytest.mark.parametrize("kept", [0.0, 0.5])
def test_an_empty_or_cut_file_is_named(folder, name, kept):
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(DroneStackError, match=name):
        Locator.open(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "upgrade"),
        ({"spacing_m": None}, "without odometry"),
        ({"keyframes": 9}, "does not match"),
    ],
)
def test_a_route_that_cannot_be_flown_says_why(folder, change, cause):
    manifest = folder / store.MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(DroneStackError, match=cause):
        store.open_flyable_route(folder)


def test_a_pickled_table_is_refused(folder):
    table = io.BytesIO()
    np.save(table, np.array([{}]), allow_pickle=True)
    with zipfile.ZipFile(folder / store.KEYFRAMES, "w") as archive:
        archive.writestr(store.TABLE, table.getvalue())
    with pytest.raises(DroneStackError, match="damaged"):
        store.open_route(folder)


def test_a_model_for_another_task_is_refused(folder):
    with pytest.raises(DroneStackError, match="is a locator model, not a landing model"):
        Model(folder / store.NETWORK, "landing")
