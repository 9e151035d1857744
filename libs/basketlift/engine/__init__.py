"""All that is particular to a Spark version or deployment. Only here are its private names used."""
