"""FlashRAG and Search-R1 put a passage's title on the first line of its text, most often in double quotes."""

_LONGEST_TITLE = 200


def title_of(contents: str) -> str:
    """The title on the first line. It is empty if that line is all there is, or is a part of the prose."""
    line, _, rest = contents.partition("\n")
    return title_in(line) if rest.strip() else ""


def title_in(line: str) -> str:
    line = " ".join(line.split())
    if len(line) > _LONGEST_TITLE:
        return ""
    if len(line) > 1 and line[0] == line[-1] == '"':
        return line[1:-1].replace('""', '"').strip()
    is_sentence = line.endswith((".", ",", ":", ";")) and len(line.split()) > 5
    return "" if is_sentence else line
