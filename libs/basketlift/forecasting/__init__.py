"""Forecasts of one series at a time. Spark only hands the series out."""
