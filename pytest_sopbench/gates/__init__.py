"""From a run to its verdict: statistics, the baseline comparison, thresholds and shards."""
