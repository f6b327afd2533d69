"""Quality and speed of the installed product, measured through its real interfaces. Needs Linux."""

import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "src"))  # for the scripted model and the offline DSH; the product is the wheel
