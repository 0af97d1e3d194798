"""What the styles of a Word file do to its text: strike it out, hide it or raise it."""

from searcharena.files.packed import Element, attribute, local_name
from searcharena.files.runs import Look, Run, count_void

_VOIDING = ("strike", "dstrike", "vanish")
_KEPT_IN_A_VOID_RUN = ("rPr", "fldChar", "instrText")
"""A field that lost its start or its end would swallow the text after it."""

Settings = dict[str, str]


def is_on(setting: Element) -> bool:
    return attribute(setting, "val") not in ("0", "false", "off")


class WordStyles:
    def __init__(self, root: Element | None) -> None:
        styles = () if root is None else root.iterfind("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in styles}
        self._resolved: dict[str, Settings] = {}

    def apply(self, part: Element) -> int:
        """Takes out struck and hidden runs, and says in how many places. Raised ones are marked as such."""
        count = 0
        for paragraph in list(part.iter("{*}p")):
            inherited = self._of_style(paragraph.find("{*}pPr/{*}pStyle"))
            runs = []
            for run in list(paragraph.iter("{*}r")):
                if next(run.iterancestors("{*}p"), None) is not paragraph:  # it is in a text box
                    continue
                settings = inherited | self._of_style(run.find("{*}rPr/{*}rStyle")) | _settings(run)
                look = _look(settings)
                runs.append(Run(run.findtext("{*}t") or "", look))
                if look.is_void:
                    run[:] = [child for child in run if local_name(child) in _KEPT_IN_A_VOID_RUN]
                elif look.is_raised and run.find("{*}t") is not None:
                    _set_superscript(run)
            count += count_void(runs)
        return count

    def _of_style(self, reference: Element | None) -> Settings:
        name = "" if reference is None else attribute(reference, "val")
        if name not in self._styles:
            return {}
        if name not in self._resolved:
            self._resolved[name] = {}  # ends a loop of styles that are based on each other
            style = self._styles[name]
            self._resolved[name] = self._of_style(style.find("{*}basedOn")) | _settings(style)
        return self._resolved[name]


def _settings(owner: Element) -> Settings:
    properties = owner.find("{*}rPr")
    return {} if properties is None else {local_name(item): attribute(item, "val") for item in properties}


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
