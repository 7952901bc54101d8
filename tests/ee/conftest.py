import os
import shutil

import pytest
from ee.image import Image


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    assert os.geteuid() == 0, "The build needs root. Run `make ee`."
    image = Image(tmp_path_factory.mktemp("image"))
    try:
        image.build_base()
        image.build()
        image.start()
        yield image
    finally:
        shutil.rmtree(image.folder)
