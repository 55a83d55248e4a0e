"""From a raw table to features.

columns   a frame or an array, as columns of numbers, times or labels
suspects  columns that are probably not what they seem
new_rows  later rows' columns, held to the kinds that the fit had
numbers   a number as its place among the column's knots
labels    a label as indicators, or as the mean target of its rows
encoder   all the columns' features, side by side
"""
