"""Quality and speed of the installed product, measured through its real interfaces. Needs Linux."""

import release  # noqa: F401 - it puts src/ on the path, for the scripted model; the product is the wheel
