import io
import tracemalloc

from mcap.writer import Writer

from drone_stack.recordings.bags.writer import BagWriter


def write(writer, chunks):
    """The bytes that stay allocated for the chunks."""
    writer.start()
    channels = [writer.register_channel(f"/{n}", "cdr", 0) for n in range(3)]
    tracemalloc.start()
    for time in range(chunks):
        for channel in channels[time % 3 :]:
            writer.add_message(channel, time, b"data", time)
        writer.flush()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    writer.finish()
    return kept


def test_it_writes_what_mcap_writes_and_keeps_no_index_in_memory(tmp_path):
    plain, path = io.BytesIO(), tmp_path / "bag.mcap"
    with path.open("wb") as file:
        assert write(BagWriter(file, tmp_path, 2**20), 600) < 50_000
    assert write(Writer(plain), 600) - len(plain.getvalue()) > 200_000
    assert path.read_bytes() == plain.getvalue()
    assert list(tmp_path.iterdir()) == [path]
