"""From a raw table to features.

columns      a frame or an array, as columns of numbers, times or other cells
spelling     what the readers of text share: marks for a gap, and the choice among readings
dates        text as times
amounts      text as numbers and flags
names        cells as labels, and new ones as the fit's
literal      text taken letter for letter
forms        what each column is taken for: decided in the fit, and applied to new rows
identifiers  columns that only number the rows
numbers      a number as its place among the column's knots
calendar     a time as its places in the day, the week, the month and the year
main_time    which column says when a row happened
labels       a label as indicators, or as the mean target of its rows and some signs
encoder      all the columns' features, side by side
unknown      cells whose effect a fit could not learn
refit        an earlier fit's features, for other rows
"""
