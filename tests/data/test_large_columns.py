"""Large columns take quicker ways, which must give what the careful one does."""

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from orchestrator.data.readers.tables import columns, text

USUAL = ["7", "12.05", "3,05", "1234.5", "2025-01-31", "31.01.2025", "$5", "word", "1.234"]
ODD = ["007", "NA", " 8 ", "1.200", "1,200", "-3", "+4", "1e5", "inf", "nan", "9" * 19, "2025-02-30", "x", None]


@example("3,05", ["inf"], ",")
@settings(max_examples=120)
@given(st.sampled_from(USUAL), st.lists(st.sampled_from(USUAL + ODD), max_size=2), st.sampled_from(",;"))
def test_size_changes_no_result(usual, late, separator):
    values = pd.Series([usual] * text.TRIAL + late, dtype=str)
    habits = columns.Habits(separator, decimal=lambda: None, dayfirst=lambda: None, latest_year=None)
    careful, _ = columns.typed(values, habits)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "LARGE", 10)
        quick, _ = columns.typed(values, habits)
    pd.testing.assert_series_equal(quick, careful)
