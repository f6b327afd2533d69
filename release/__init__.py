"""Tools that pin the Core and build the wheel. None of this is installed."""
