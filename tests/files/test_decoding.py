import pytest

from searcharena.files.decoding import decode

WESTERN = ["très", "Price: 5 €", "Größe und Maße für Straßen", "it’s", "id,name\r\n1,Müller\r\n2,José\r\n"]
OTHERS = {
    "cp1250": "Příliš žluťoučký kůň úpěl ďábelské ódy",
    "cp1251": "Привет, как дела? Это договор.",
    "shift_jis": "これは日本語の文章です。",
    "gb18030": "这是一个中文的句子，用于测试。",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_western_text(encoding):
    for text in [*WESTERN, "", "plain " * 50_000 + "très bien, café"]:
        assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", OTHERS)
def test_other_scripts(encoding):
    assert decode(OTHERS[encoding].encode(encoding)) == decode(OTHERS[encoding].encode()) == OTHERS[encoding]
