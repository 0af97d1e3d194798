"""What the styles of a Word file do to its text: strike it out, hide it or raise it."""

from searcharena.files.packed import Element, attribute, local_name
from searcharena.files.runs import Look, Run, count_void

_VOIDING = ("strike", "dstrike", "vanish")
_KEPT_IN_A_VOID_RUN = ("rPr", "fldChar", "instrText")
"""A field that lost its start or its end would swallow the text after it."""
_SHADED, _MAY_BE_SHADED = "shaded", ("r", "p", "tc", "tr", "tbl")
_BEHIND_THE_TEXT = (
    "*[local-name()='background'][@*!='FFFFFF'] | .//*[@behindDoc='1' or contains(@style, 'z-index:-')]"
)

Settings = dict[str, str]


def is_on(setting: Element) -> bool:
    return attribute(setting, "val") not in ("0", "false", "off")


class WordStyles:
    def __init__(self, root: Element | None) -> None:
        styles = () if root is None else root.iterfind("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in styles}
        self._resolved: dict[str, Settings] = {}

    def apply(self, part: Element) -> int:
        """Takes out struck, hidden and white runs, and says in how many places. Marks raised ones."""
        count = 0
        is_plain_paper = not part.xpath(_BEHIND_THE_TEXT)
        for paragraph in list(part.iter("{*}p")):
            inherited = self._of_style(paragraph.find("{*}pPr/{*}pStyle"))
            runs = []
            for run in list(paragraph.iter("{*}r")):
                if next(run.iterancestors("{*}p"), None) is not paragraph:  # it is in a text box
                    continue
                settings = inherited | self._of_style(run.find("{*}rPr/{*}rStyle")) | _settings(run)
                look = _look(settings)
                text = run.findtext("{*}t") or ""
                if is_plain_paper and settings.get("color", "").upper() == "FFFFFF" and text.strip():
                    look = look._replace(is_void=look.is_void or not self._has_ground(run, settings))
                runs.append(Run(text, look))
                if look.is_void:
                    run[:] = [child for child in run if local_name(child) in _KEPT_IN_A_VOID_RUN]
                elif look.is_raised and run.find("{*}t") is not None:
                    _set_superscript(run)
            count += count_void(runs)
        return count

    def _has_ground(self, run: Element, settings: Settings) -> bool:
        """Whether it may lie on a colour: its own, its paragraph's, a table's or a text box's."""
        if _SHADED in settings or settings.get("highlight", "none") not in ("none", "white"):
            return True
        for around in (run, *run.iterancestors()):
            name = local_name(around)
            style = self._of_style(next(around[0].iterchildren("{*}tblStyle"), None)) if name == "tbl" else {}
            if name == "txbxContent" or _SHADED in style or (name in _MAY_BE_SHADED and _shading(around)):
                return True
        return False

    def _of_style(self, reference: Element | None) -> Settings:
        name = "" if reference is None else attribute(reference, "val")
        if name not in self._styles:
            return {}
        if name not in self._resolved:
            self._resolved[name] = {}  # ends a loop of styles that are based on each other
            style = self._styles[name]
            self._resolved[name] = (
                self._of_style(style.find("{*}basedOn")) | _settings(style) | _shading(style)
            )
        return self._resolved[name]


def _settings(owner: Element) -> Settings:
    properties = owner.find("{*}rPr")
    return {} if properties is None else {local_name(item): attribute(item, "val") for item in properties}


def _shading(owner: Element) -> Settings:
    """Of a style, a run, a paragraph, a cell or a table."""
    properties = owner.iterchildren("{*}rPr", "{*}pPr", "{*}tcPr", "{*}tblPr", "{*}tblPrEx", "{*}tblStylePr")
    for shading in (shading for part in properties for shading in part.iter("{*}shd")):
        is_filled = attribute(shading, "fill").upper() not in ("", "AUTO", "FFFFFF")
        if is_filled or attribute(shading, "val") not in ("", "clear", "nil"):
            return {_SHADED: "1"}
    return {}


def _look(settings: Settings) -> Look:
    is_void = any(settings.get(name, "0") not in ("0", "false", "off") for name in _VOIDING)
    position = settings.get("position", "")  # in half points. Lines are nudged by one or two
    return Look(
        is_void, settings.get("vertAlign") == "superscript" or (position.isdigit() and int(position) > 5)
    )


def _set_superscript(run: Element) -> None:
    """mammoth is given no styles, so the run itself must say it."""
    namespace = run.tag.rpartition("}")[0] + "}"
    properties = run.makeelement(namespace + "rPr")
    properties.append(run.makeelement(namespace + "vertAlign", {namespace + "val": "superscript"}))
    run[:] = [properties, *(child for child in run if local_name(child) != "rPr")]
