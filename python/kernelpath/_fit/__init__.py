"""`fit_model(data, spec) -> Fit`. Nothing here knows an estimator.

arguments, choices, spec        the user's arguments, checked: a `Spec`
scores, scorers, class_scorers  the loss, and how held-out rows are judged
fit                             `fit_model`: the kernels, the folds, and the best of their fits
intercept, progress             what it asks on the way
fitter, leverage                one kernel's problem, and its solution
keeping, report, fitted         that solution in the user's units: a `Fit`
out_of_fold                     each training row's held-out prediction
"""
