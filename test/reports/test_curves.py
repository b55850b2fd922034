from drone_stack.recordings.images import read_image
from drone_stack.reports.curves import plot_history


def test_each_quantity_gets_a_panel(tmp_path):
    plot_history(
        [{"step": 1, "loss": 2.0}, {"step": 2, "loss": 1.0, "$a^": 0.5}], tmp_path / "c.png"
    )
    image = read_image(tmp_path / "c.png").astype(int)
    blue = image[..., 2] - image[..., 0] > 100
    assert image.shape == (260, 720, 3) and blue[:, :360].any() and blue[:, 360:].any()
