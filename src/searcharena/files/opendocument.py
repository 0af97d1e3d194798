"""How the styles of an OpenDocument file, of text, slides or sheets alike, make its text look."""

import re
import zipfile

from searcharena.files.packed import Element, attribute, stream_xml
from searcharena.files.runs import Look

_OF_LOOK = ("text-line-through-style", "display", "text-position")
_PROPERTIES = (*_OF_LOOK, "color", "use-window-font-color")


def has_ground(style: Element) -> bool:
    """Whether it puts a colour or a picture behind the text."""
    return any(
        attribute(part, "background-color").lower() not in ("", "transparent", "#ffffff")
        or attribute(part, "fill") not in ("", "none")
        or attribute(part, "href")
        for part in style.iterdescendants()
    )


class Styles:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._parents: dict[str, str] = {}
        self._properties: dict[str, dict[str, str]] = {}
        self.hidden: set[str] = set()
        """The styles of hidden sheets and slides."""
        if "styles.xml" in archive.NameToInfo:
            for style in stream_xml(archive, "styles.xml", "style"):
                self.add(style)

    def add(self, style: Element) -> None:
        name = attribute(style, "name")
        self._parents[name] = attribute(style, "parent-style-name")
        text = style.find("{*}text-properties")
        self._properties[name] = {} if text is None else {key: attribute(text, key) for key in _PROPERTIES}
        if has_ground(style):
            self._properties[name]["ground"] = "yes"
        if any(attribute(p, "display") == "false" or attribute(p, "visibility") == "hidden" for p in style):
            self.hidden.add(name)

    def is_white(self, name: str, around: bool) -> bool:
        colour, is_automatic = self._property(name, "color"), self._property(name, "use-window-font-color")
        return is_automatic != "true" and (colour.lower() == "#ffffff" if colour else around)

    def has_ground(self, name: str) -> bool:
        return bool(self._property(name, "ground"))

    def look(self, name: str, around: Look) -> Look:
        """The look of text in the style `name`. What that leaves open, the text `around` it decides."""
        if name not in self._properties:
            return around
        line, display, position = (self._property(name, key) for key in _OF_LOOK)
        is_void = line not in ("", "none") or display == "none" if line or display else around.is_void
        return Look(is_void, bool(re.match("super|[1-9]", position)) if position else around.is_raised)

    def _property(self, name: str, key: str) -> str:
        seen = set()
        while name in self._properties and name not in seen:
            if value := self._properties[name].get(key):
                return value
            seen.add(name)
            name = self._parents[name]
        return ""
