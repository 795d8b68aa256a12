"""Four chains of four waits, in seconds. Each is slow at a different place, so any barrier between levels shows."""

CHAINS = [[1.0 if place == slow else 0.1 for place in range(4)] for slow in range(4)]
CRITICAL_PATH = max(map(sum, CHAINS))
