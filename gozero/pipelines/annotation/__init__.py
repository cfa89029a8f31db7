"""The parts of `annotate`: its survey of the input, its shards and its run."""
