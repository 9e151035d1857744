"""Putting a registered model to work, and watching how it fares."""
