"""Tools that pin the Core, and build, check and release the wheel. None of this is installed."""

import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "src"))  # for the plugin's rehearsal kit: the project itself is not installed here
