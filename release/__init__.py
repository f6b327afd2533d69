"""Tools that vendor the Core, and build, check and release the wheel. None of this is installed."""

import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.append(
    str(ROOT / "src")
)  # the project is not installed here, and these tools use its scripted model
NEWEST_PYTHON = "3.15"  # what users have. .python-version is older, for ONNX Runtime's sake
