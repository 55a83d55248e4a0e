"""The papers' experiments, one a file: `measure` computes, and `report` prints and draws."""
