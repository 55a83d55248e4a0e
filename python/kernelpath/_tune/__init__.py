"""gamma and the kernel: measured, searched, learned and raced. Nothing here knows a solver."""
