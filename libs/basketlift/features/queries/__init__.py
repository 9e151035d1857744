"""What the kinds of feature write their SQL with. `features/query.py` is the way in.

Nothing here needs Spark. Each module follows the one that does the same work in Spark's tasks.
"""
