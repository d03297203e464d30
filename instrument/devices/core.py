"""pymmcore-plus, imported without its side effects.

On import it opens a log under the home folder, fails if it cannot, and sets the root logger to DEBUG.
"""

import logging
import os
from pathlib import Path
from unittest import mock

_root_level = logging.getLogger().level
# This variable is the only switch for the log file that pymmcore-plus 0.19 honours.
with mock.patch.dict(os.environ, {} if "PYMM_LOG_FILE" in os.environ else {"PYTEST_RUNNING": "1"}):
    from pymmcore import CMMCore
    from pymmcore_plus import DeviceType
    from pymmcore_plus._discovery import discover_mm, get_device_interface_version
    from pymmcore_plus.experimental.unicore import UniMMCore
    from pymmcore_plus.experimental.unicore.core._config import load_from_string
logging.getLogger().setLevel(_root_level)

# Holds about a second of the fastest stream; the default takes 1 GB.
SEQUENCE_BUFFER_MB = 250


def new_core(adapter_folder: Path | None = None) -> UniMMCore:
    # Given no folder it looks for one, and prints an error on a computer that needs none.
    core = UniMMCore(mm_path=str(adapter_folder or Path(__file__).parent))
    # We use no events, and the C++ thread that delivers them aborts a process that ends meanwhile.
    CMMCore.registerCallback(core, None)
    return core


__all__ = [
    "SEQUENCE_BUFFER_MB",
    "DeviceType",
    "UniMMCore",
    "discover_mm",
    "get_device_interface_version",
    "load_from_string",
    "new_core",
]
