"""Work on the user's Dask cluster. Dask itself is imported only once it is needed.

cluster     the current client, and jobs that outlast a worker's death or pause
shares      the exact Gram product, shared among the workers
partitions  the rows of a Dask collection, for a sketch to reduce where they lie
lazy        a Dask collection's columns, and predictions that are not yet computed
"""
