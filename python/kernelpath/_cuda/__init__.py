"""The Gram product on an NVIDIA GPU: one more operator under the same solvers.

    matrix.py     a fit's K                    gram.py       DeviceGram, which picks a product
    fused.py      narrow points                tiled.py      wide points, or many columns
    entries.py    the points, and K's entries  columns.py    V on its way in, K V on its way out
    programs.py   compiles source/ with NVRTC  device.py     CuPy, the GPU and its memory
    factor.py     the landmarks' factor        tuning.py     the numbers chosen for speed

CuPy is imported only when a GPU is asked for.
"""
