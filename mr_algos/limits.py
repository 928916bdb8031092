"""Stated limits. Input past one is refused by name, before it can exhaust the machine."""

MB = 1 << 20

MAX_LINE_BYTES = 16 * MB
MAX_COLUMNS = 100_000
MAX_K = 10_000
MAX_CLASSES = 100_000
MAX_CATEGORIES = 1_000
# Sums of the squared differences of such numbers stay far inside a float64.
MAX_MAGNITUDE = 1e100

# What a task may hold besides its --memory: the libraries, the kernels and the blocks being read.
OVERHEAD_MB = 400
