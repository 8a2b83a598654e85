import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def measured():
    """The folder of measured tables, which holds olympus/, tables/ and labs/."""
    olympus = os.environ.get("FECOMN_DATA")
    if olympus and (Path(olympus).resolve().parent / "labs").is_dir():
        return Path(olympus).resolve().parent
    reason = "FECOMN_DATA does not point at the olympus/ folder of the measured tables"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
