import numpy as np
import pytest
from PIL import Image
from scipy.stats import ks_2samp

from mmlit.datasets import load_image_folder, load_spambase, make_distorted, true_curve


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels)).save(path)


def plain(colour, size=(4, 5)):
    return np.full((*size, len(colour)), colour, dtype=np.uint8)


def test_spambase_carries_its_credit_and_licence():
    spam = load_spambase()
    assert "Hopkins" in spam.DESCR and "Creative Commons Attribution 4.0" in spam.DESCR
    assert np.sum(spam.target_names[spam.target] == "spam") == 1813


def test_spambase_as_a_frame_has_the_same_values_and_names():
    spam = load_spambase()
    X, y = load_spambase(return_X_y=True, as_frame=True)
    assert list(X.columns) == list(spam.feature_names)
    assert (X.to_numpy() == spam.data).all() and (y == spam.target).all()


@pytest.mark.parametrize("distortion", ["linear", "exponential", "sqrt"])
def test_the_true_curve_restores_the_band_and_the_labels(distortion):
    X, y = make_distorted(1000, distortion=distortion, band=(0.1, 0.2), random_state=0)
    side = true_curve(distortion)(X).sum(axis=1) - 1
    assert ((side > 0) == y).all() and y.sum() == 500
    assert 0.1 - 1e-12 <= abs(side).min() < 0.101 and 0.199 < abs(side).max() <= 0.2 + 1e-12


def test_the_sampler_agrees_with_rejection_sampling():
    Z = np.random.default_rng(0).uniform(size=(30_000, 2))
    Z = Z[(abs(Z.sum(axis=1) - 1) > 0.1) & (abs(Z.sum(axis=1) - 1) < 0.8)]
    X, _ = make_distorted(20_000, distortion="linear", band=(0.1, 0.8), random_state=0)
    for direction in ([1, 0], [0, 1], [1, 1], [1, -1]):
        assert ks_2samp(X @ direction, Z @ direction).pvalue > 0.001


def test_noise_flips_that_share_of_the_labels_and_moves_no_point():
    X, y = make_distorted(10_000, random_state=1)
    X_noisy, y_noisy = make_distorted(10_000, noise=0.2, random_state=1)
    assert (X == X_noisy).all() and np.mean(y != y_noisy) == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize(
    "bad",
    [
        {"distortion": "log"},
        {"band": (0.3, 0.1)},
        {"band": 0.3},
        {"band": (0, 2)},
        {"noise": 2},
        {"n_samples": 0},
    ],
)
def test_a_bad_sampler_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_distorted(**bad)


def test_subfolders_are_classes_and_other_files_are_passed_over(tmp_path):
    write(tmp_path / "red" / "a.PNG", plain((255, 0, 0)))
    write(tmp_path / "red" / "more" / "b.bmp", plain((250, 3, 3), size=(300, 2)))
    write(tmp_path / "blue" / "c.png", plain((0, 0, 255)))
    write(tmp_path / ".thumbnails" / "d.png", plain((0, 0, 0)))
    (tmp_path / "red" / "._a.png").write_text("resource fork")
    (tmp_path / "notes.txt").write_text("no image")
    images = load_image_folder(tmp_path, normalize=False)
    assert list(images.target) == ["blue", "red", "red"]
    assert list(images.feature_names[images.data.indices]) == ["#0808f8", "#f80808", "#f80808"]
    assert list(images.data.data) == [20, 20, 600]


def test_a_linked_class_folder_is_read(tmp_path):
    write(tmp_path / "elsewhere" / "a.png", plain((1, 2, 3)))
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "cats").symlink_to(tmp_path / "elsewhere")
    assert list(load_image_folder(tmp_path / "set").target) == ["cats"]


def test_a_flat_folder_has_no_labels(tmp_path):
    write(tmp_path / "a.png", plain((1, 2, 3)))
    X, y = load_image_folder(tmp_path, bins=4, return_X_y=True)
    assert y is None and X.shape == (1, 64) and X.sum() == 1


def test_grey_images_of_8_and_16_bits_agree_with_colour(tmp_path):
    write(tmp_path / "a.png", plain((100, 100, 100)))
    write(tmp_path / "b.png", np.full((3, 3), 100, dtype=np.uint8))
    write(tmp_path / "c.png", np.full((3, 3), 100 * 257, dtype=np.uint16))
    assert list(load_image_folder(tmp_path).data.indices) == [6 * 256 + 6 * 16 + 6] * 3


def test_the_border_and_transparent_pixels_are_not_counted(tmp_path):
    pixels = plain((0, 0, 0, 255), size=(6, 6))
    pixels[1:-1, 1:-1, :3] = 255
    pixels[2, 2, 3] = 0
    write(tmp_path / "a.png", pixels)
    X = load_image_folder(tmp_path, border=1, normalize=False).data
    assert X.nnz == 1 and X[0, 4095] == 15
    with pytest.raises(ValueError, match="a.png has no visible pixel"):
        load_image_folder(tmp_path, border=3)


def test_unusable_folders_and_images_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        load_image_folder(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="holds no images"):
        load_image_folder(tmp_path)
    (tmp_path / "broken.jpg").write_text("no image")
    with pytest.raises(ValueError, match="Cannot read the image .*broken.jpg"):
        load_image_folder(tmp_path)
    write(tmp_path / "cats" / "a.tif", np.ones((2, 2), dtype=np.float32))
    with pytest.raises(ValueError, match="broken.jpg has no class"):
        load_image_folder(tmp_path)
    with pytest.raises(ValueError, match="32-bit"):
        load_image_folder(tmp_path / "cats")
