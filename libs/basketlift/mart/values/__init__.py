"""From the text of a cell to a typed value. Arrow only: no Spark, no files."""
