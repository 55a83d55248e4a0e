"""The estimators for raw tables: an encoder and a learned metric, in front of the batch ones."""
