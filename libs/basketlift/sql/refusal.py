"""What a query cannot do is refused by name."""

from basketlift.errors import ProjectError


class NoSql(ProjectError):
    """A part of the scorer has no SQL, or none in this dialect."""

    def __init__(self, part: str, remedy: str) -> None:
        """`part` is the subject of a sentence, such as "Feature group recent (sequences)"."""
        super().__init__(f"{part} cannot be written as SQL.", remedy)
