"""A first look at tables: profiles and oddities."""
