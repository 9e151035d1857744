"""A first look at tables: profiles, oddities, and a drafted project file."""
