"""The manual's commands and links.

Every command is parsed as typed. Those that take seconds are run here, the long ones in
test_walkthroughs.py, and those for a vehicle by its own tests, with its emulator's address.
"""

import itertools
import re
import shlex
import shutil
from pathlib import Path

import av
import pytest
from manual import PAGES, ROOT, SHOWN
from PIL import Image

from drone_stack.cli.main import COMMANDS, GROUPS, load_command, main
from drone_stack.core.files import shipped

STORED = ROOT / "test" / "formats" / "version_1"
QUICK = re.compile(r"(steer|locate|animate|landing-zone (?!pi)|replay RUN|doctor$)")


def name_of(line):
    words = line.split()
    return " ".join(words[: 1 + (words[0] in GROUPS)])


def test_every_command_is_shown():
    assert set(map(name_of, SHOWN)) == set(COMMANDS)


@pytest.mark.parametrize("line", SHOWN)
def test_a_shown_command_is_understood(line):
    name = name_of(line)
    context = load_command(name).make_context(name, shlex.split(line.removeprefix(name)))
    assert not context.args


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, stored in {"route": "route", "run": "run", "RUN": "run"}.items():
        shutil.copytree(STORED / stored, name)
    Path("walk").mkdir()
    for name in ("photo.jpg", "walk/1.jpg"):
        shutil.copy(shipped("models", "ground.jpg"), name)
    Path("slower.yaml").write_text("guidance: {speed: 0.3}")
    with av.open("flight.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 10, width=320, height=240)
        video.mux(stream.encode(av.VideoFrame.from_image(Image.open("photo.jpg"))))
        video.mux(stream.encode())
    return tmp_path


@pytest.mark.parametrize("line", list(filter(QUICK.match, SHOWN)))
def test_a_quick_command_runs_as_typed(line, users_folder, capsys):
    words = shlex.split(line)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(words)
    assert capsys.readouterr().out
    for option, value in itertools.pairwise(words):
        assert option not in ("--out", "--explain") or (users_folder / value).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)$", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in headings]
