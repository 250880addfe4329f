"""Every job in configs/ meets its own [expect] section."""

import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
JOBS = sorted(CONFIGS.glob("*.ini"))
SCALED_DOWN = {
    "integer_25d": ["--constants.n=300"],
    "long_thin_product": ["--constants.m=32", "--constants.k=20000"],
    "sine_transform_squared": ["--constants.n=301"],
}


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.stem)
def test_job(halotile, job):
    ranks = (4, 1, 3)[JOBS.index(job) % 3]
    report = halotile.run(job, *SCALED_DOWN.get(job.stem, []), ranks=ranks).json
    assert report["expect"] and all(report["expect"].values())
    assert (halotile.folder / f"{job.stem}.h5").exists()


def test_the_data_files_are_what_their_script_makes(halotile):
    halotile.finish(halotile.spawn([sys.executable, CONFIGS / "data/make_data.py", halotile.folder]))
    for kept in [*CONFIGS.glob("data/*.npy"), *CONFIGS.glob("data/*.png")]:
        read = np.load if kept.suffix == ".npy" else Image.open
        assert np.array_equal(read(halotile.folder / kept.name), read(kept))
