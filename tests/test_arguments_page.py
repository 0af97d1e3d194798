from docs import write_arguments


def test_the_manuals_arguments_are_those_of_the_code():
    assert write_arguments.PAGE.read_text(encoding="utf-8") == write_arguments.page(), (
        "Run: python docs/write_arguments.py"
    )
