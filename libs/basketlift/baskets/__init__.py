"""Frequent itemsets, association rules, and what can be done with them."""
