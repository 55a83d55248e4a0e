"""What predicts. Each is a value: it takes checked rows, and lists the state that is stored."""
