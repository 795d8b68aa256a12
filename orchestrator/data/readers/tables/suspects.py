"""Cells that are read as they stand, though people often mean something else by them."""

from typing import Any

import numpy as np

from .reading import Doubt, OtherReading, Reading

_STAND_INS = (-99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, -999999)
_FILLED = OtherReading("with each blank as the label above it", {"fill_merged": True})


def with_blank_labels_settled(frame: Any, reading: Reading) -> Any:
    """A group's label may be written only on its first row, as where merged cells were saved as text."""
    if reading.fill_merged is False or not _labels_first_rows(frame):
        return frame
    name = frame.columns[0]
    if reading.fill_merged:
        reading.note(f"the blanks in column {name!r} take the label above them")
        frame[name] = frame[name].ffill()
    else:
        why = f"column {name!r} has blanks below each label, which may mean the same label"
        reading.doubts.append(Doubt(why, [str(name)], others=[_FILLED]))
    return frame


def _labels_first_rows(frame: Any) -> bool:
    if frame.shape[1] < 2 or len(frame) < 4 or frame.dtypes.iloc[0].kind not in "OM":
        return False
    is_blank = frame.iloc[:, 0].isna()
    if is_blank.iloc[0] or is_blank.mean() < 1 / 3 or frame.iloc[:, 1].hasnans:
        return False
    labels = frame.iloc[:, 0].dropna()
    return bool(len(labels) > 1 and labels.is_unique)


def doubt_stand_in_numbers(frame: Any, reading: Reading) -> None:
    """Instruments and statistics offices write -9999 for a gap."""
    for name, values in frame.items():
        if values.dtype.kind not in "if":
            continue
        least = values.min()
        if least in _STAND_INS and values[values > least].min() > least / 2:
            why = f"column {name!r} holds {least:g}, which may stand for a missing value"
            reading.doubts.append(Doubt(why, [str(name)], rows=np.flatnonzero(values == least).tolist()))
