"""`features: auto` plans ordinary groups from the mart's links and the training side's events.

It reads no label, so folds that judge the groups had no say in choosing them.
"""
