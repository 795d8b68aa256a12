"""Office XML, by local names: each format has several editions of its namespaces."""

from typing import Any

from ..files import need


def parse(data: bytes) -> Any:
    need("lxml", "lxml")
    from lxml import etree

    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True))


def name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def find(element: Any, path: str) -> Any:
    """The first element at a path such as `pPr/numPr`, or None."""
    if element is None:
        return None
    return element.find("/".join(f"{{*}}{name}" for name in path.split("/")))


def attribute(element: Any, name: str) -> str | None:
    if element is None:
        return None
    for key, text in element.items():
        if key.rpartition("}")[2] == name:
            return str(text)
    return None


def value(element: Any, path: str) -> str | None:
    return attribute(find(element, path), "val")


def is_on(element: Any, path: str) -> bool:
    return find(element, path) is not None and value(element, path) not in ("0", "false", "off")
