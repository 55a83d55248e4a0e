"""The stored format, and every migration. docs/format.md describes it.

a `State` <-state, values-> JSON and arrays -> a pickle
                                            -> archive: a zip
"""
