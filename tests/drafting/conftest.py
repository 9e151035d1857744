import pandas as pd
import pytest
from drafting.drafts import Draft

from basketlift.drafting.writing import draft_project


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "extracts").mkdir()
    return tmp_path / "extracts"


@pytest.fixture
def draft(folder):
    """Writes each table as CSV, and drafts a project from the folder."""

    def of(**tables):
        for name, rows in tables.items():
            pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
        return Draft(draft_project(folder, folder.parent), folder.parent)

    return of
