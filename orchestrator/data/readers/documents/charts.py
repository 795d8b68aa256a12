"""The figures of a chart in PowerPoint or Word, from the copy that is saved with it."""

import datetime
import re
from typing import Any

from .layout import table_text, whole_number
from .markup import find, is_on, parse


def chart_text(data: bytes) -> str:
    """A line for each point, which names its series and category."""
    chart = parse(data)
    epoch = datetime.date(1899, 12, 30)
    if is_on(chart, "date1904"):
        epoch = datetime.date(1904, 1, 1)
    titles = [_words(title) for title in chart.iter("{*}title")]
    rows = []
    for series in chart.iter("{*}ser"):
        name = _words(find(series, "tx"))
        labels = _points(series, ("cat", "xVal"), epoch)
        for index, figure in _points(series, ("val", "yVal"), epoch).items():
            rows.append([text for text in (name, labels.get(index), figure) if text])
    heading = "; ".join(filter(None, titles))
    return f"Chart: {heading}".rstrip() + "\n" + table_text(rows)


def _words(element: Any) -> str:
    if element is None:
        return ""
    return "".join(part.text or "" for part in element.iter("{*}t", "{*}v"))


def _points(series: Any, names: tuple[str, str], epoch: datetime.date) -> dict[int, str]:
    tags = ["{*}" + name for name in names]
    holder = next(series.iterchildren(*tags), None)
    if holder is None:
        return {}
    number_format = holder.findtext(".//{*}formatCode") or ""
    innermost, *groups = list(holder.iter("{*}lvl")) or [holder]
    points = {index: _shown(text, number_format, epoch) for index, text in _texts(innermost).items()}
    for group in map(_texts, groups):  # a group is named only at its first point
        label = ""
        for index in sorted(points):
            label = group.get(index, label)
            points[index] = f"{label} {points[index]}"
    return points


def _texts(holder: Any) -> dict[int, str]:
    return {whole_number(point.get("idx"), 0): _words(point) for point in holder.iter("{*}pt")}


def _shown(text: str, number_format: str, epoch: datetime.date) -> str:
    codes = re.sub(r'"[^"]*"|\[[^]]*\]|\\.', "", number_format).lower()
    try:
        number = float(text)
        if "%" in codes:
            return f"{number * 100:.15g}%"
        if re.search("yy|d|mmm", codes):
            return str(epoch + datetime.timedelta(days=number))
    except (ValueError, OverflowError):
        return text
    return f"{number:.15g}" if number_format else text
