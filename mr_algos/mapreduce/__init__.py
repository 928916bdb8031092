"""The block job base class, and the runners that run it."""
