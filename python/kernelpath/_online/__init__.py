"""Learning in one pass. A `Stream` is a value: a chunk gives a new one."""
