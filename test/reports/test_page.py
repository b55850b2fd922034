import base64
import io
import json
import re
import shutil

import av
import numpy as np
import pytest
from PIL import Image

from drone_stack.core import data, topics
from drone_stack.core.stage import Inbox
from drone_stack.recordings.reader import open_recording
from drone_stack.recordings.recorder import Recorder
from drone_stack.reports import film
from drone_stack.reports.page import write_report
from drone_stack.reports.record import FlightRecord, GateMark, Series, TimedTrack

START_S = 1_700_000_000.0
MARKUP = "</script><img src=x onerror=alert(1)> {{ 7*7 }} & <!--"
VIDEO_GREY = """() => {
    const pen = document.createElement("canvas").getContext("2d");
    pen.drawImage(document.querySelector("video"), 0, 0);
    return pen.getImageData(50, 50, 1, 1).data[1];
}"""


def record(folder, frames_at):
    recorder = Recorder(folder, list(topics.BY_NAME.values()))
    for tick in range(100):
        inbox, now = Inbox(), START_S + tick / 10
        for topic, image in frames_at(tick).items():
            inbox.put(topic, data.Frame(now, image))
        recorder.step(now, inbox)
    recorder.close()
    return folder


def brightening(tick):
    return {topics.FRONT_IMAGE: np.full((24, 32, 3), 2 * tick, np.uint8)}


def page_data(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text())[1])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium: apt install chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a flight's report, and fails on any console message or request."""
    page, path, faults = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith(("blob:", path.as_uri())) or faults.append(r.url))

    def open_report(flight):
        write_report(path, flight)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


def test_one_slider_moves_everything(show, tmp_path):
    seconds = np.arange(101) / 10
    points = np.outer(seconds, [3.0, 0.0, 1.0])
    events = [
        {"time_s": t, "state": s, "detail": ""} for t, s in [(0, "following"), (6, "landing")]
    ]
    flight = FlightRecord(
        "A flight",
        {"outcome": "completed", "gates_passed": 1, "gates_total": 2, "events": events},
        bag=record(tmp_path / "flight", brightening),
        estimated=TimedTrack(START_S + seconds, points + 100),
        reference=points,
        truth=TimedTrack(START_S + seconds, points),
        gates=[GateMark(points[50], 0.0, 2.0, True)],
        series=[Series("Error", "m", START_S + seconds, seconds / 10)],
        start_s=START_S,
    )
    page = show(flight)
    assert "1 of 2" in page.inner_text("#headlines")
    map_at_start = page.evaluate("overview.toDataURL()")
    page.fill("#time", "7.1")
    page.wait_for_function("() => !video.seeking && Math.abs(video.currentTime - 7.1) < 0.02")
    assert page.evaluate(VIDEO_GREY) == pytest.approx(140, abs=3)
    assert page.inner_text("#position") == "x 21.3, y 0.0, z 7.1 m"
    assert page.evaluate("overview.toDataURL()") != map_at_start
    assert page.inner_text(".plot output") == "0.71 m"
    assert "landing" in page.inner_text("#events .current")

    page.select_option("#frame", "What the drone believed")
    page.click("#events tr:last-child button")
    assert page.inner_text("#position") == "x 118.0, y 100.0, z 106.0 m"
    page.select_option("#speed", "10")
    page.click("#play")
    page.wait_for_function("() => clock.value.startsWith('10.0 s') && play.textContent == 'Play'")


def test_users_text_stays_text(show, tmp_path):
    events = [{"time_s": 0, "state": MARKUP, "detail": MARKUP}]
    series = [Series(MARKUP, MARKUP, np.arange(2.0), np.array([np.nan, np.inf]))]
    summary = {"outcome": MARKUP, MARKUP: MARKUP, "events": events}
    page = show(FlightRecord(MARKUP, summary, bag=tmp_path / MARKUP, series=series))
    assert page.title() == page.inner_text("h1") == page.inner_text("#states") == MARKUP
    for place in ("dd", "figcaption", "#events", ".notice"):
        assert MARKUP in page.inner_text(place)
    assert page.locator("img").count() == 0


def test_a_flight_that_never_began(show):
    nothing, still = TimedTrack(np.zeros(0), np.zeros((0, 3))), np.zeros((1, 3))
    summary = {"outcome": "aborted", "duration_s": 0.0, "hausdorff_m": None, "events": []}
    page = show(FlightRecord("None", summary, route=still, estimated=nothing))
    assert page.inner_text("#headlines").split() == ["Outcome", "aborted", "Duration", "0.0", "s"]


def test_long_series_shrink_but_keep_their_peaks(tmp_path):
    times, values = np.arange(200_000) / 100, np.zeros(200_000)
    values[[777, 12_345, 99_999]] = 5.0, np.nan, -3.0
    track = TimedTrack(times, np.outer(times, [1.0, 1.0, 1.0]))
    flight = FlightRecord("Long", {}, truth=track, series=[Series("e", "m", times, values)])
    write_report(path := tmp_path / "r.html", flight)
    rows = page_data(path)["series"][0]["rows"]
    assert all(row in rows for row in ([7.77, 5.0], [123.45, None], [999.99, -3.0]))
    assert path.stat().st_size < 600_000


def test_overlays_show_while_they_are_fresh(tmp_path):
    grey, heat = np.full((24, 32, 3), 100, np.uint8), np.zeros((6, 8), np.uint8)
    heat[:, 4:] = 230

    def frames_at(tick):
        cameras = {topics.FRONT_IMAGE: grey, topics.DOWN_IMAGE: grey} if tick < 70 else {}
        overlays = {topics.SALIENCY: heat, topics.LANDING_MASK: np.zeros((6, 8), np.uint8)}
        return cameras | (overlays if tick < 30 else {})

    mp4 = io.BytesIO()
    film.make_film(open_recording(record(tmp_path, frames_at)), START_S, START_S + 10, mp4)
    with av.open(io.BytesIO(mp4.getvalue())) as video:
        rows = [frame.to_ndarray(format="rgb24")[60].astype(int) for frame in video.decode()]
    assert rows[5][40] == pytest.approx([100] * 3, abs=6)
    assert rows[5][280][0] > rows[5][280][2] + 50  # hot
    assert rows[5][480] == pytest.approx([114, 82, 114], abs=6)  # half paved's purple
    assert np.abs(rows[25] - 100).max() <= 6
    assert rows[-1].max() <= 6  # a dead camera goes dark, and does not freeze


def test_noise_cannot_break_the_size_limit(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    bag = record(tmp_path, lambda _: {topics.FRONT_IMAGE: rng.integers(0, 256, (60, 80, 3), "u1")})
    monkeypatch.setattr(film, "MAX_BYTES", 170_000)  # the share of 10 s in 30 minutes
    film.make_film(open_recording(bag), START_S, START_S + 10, mp4 := io.BytesIO())
    assert len(mp4.getvalue()) < 1.45 * film.MAX_BYTES  # the encoder's buffer holds 4 s more


def test_each_event_shows_its_very_frame_and_tables_lead_to_their_moment(show, tmp_path):
    def frames_at(tick):
        white = np.full((24, 32, 3), 255, np.uint8)
        return {topics.FRONT_IMAGE: white * (tick == 33), topics.DOWN_IMAGE: white * (tick == 71)}

    moments = [(3.2, "following"), (3.3, "hovering"), (7.1, "landing_safely")]
    summary = {
        "events": [{"time_s": t, "state": state, "detail": ""} for t, state in moments],
        "changes": [{"result": MARKUP, "from_s": 4.5}],
        "notices": [MARKUP],
    }
    bag = record(tmp_path / "flight", frames_at)
    page = show(FlightRecord("Run", summary, bag=bag, subtitle=MARKUP, start_s=START_S))
    sources = [image.get_attribute("src") for image in page.locator("img").all()]
    jpegs = [io.BytesIO(base64.b64decode(source.partition(",")[2])) for source in sources]
    assert [np.asarray(Image.open(jpeg)).mean() > 128 for jpeg in jpegs] == [False, True, True]
    assert page.inner_text("#subtitle") == page.inner_text(".notice") == MARKUP
    assert page.inner_text("[data-time] td") == MARKUP
    page.click("[data-time]")
    assert page.inner_text("#clock") == "4.5 s hovering"
