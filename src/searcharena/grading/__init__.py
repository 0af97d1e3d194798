"""How answers and evidence are judged. Nothing here reads a corpus."""
