"""The one reader of workbooks, for documents and question sheets alike. Each cell reads as it is shown."""

from searcharena.files.packed import OLE_MARK, open_zip, refuse_if_encrypted
from searcharena.files.workbooks.book import Sheet, Workbook
from searcharena.files.workbooks.excel import read_excel
from searcharena.files.workbooks.ods import read_ods
from searcharena.files.workbooks.xls import read_xls

__all__ = ["Sheet", "Workbook", "read_workbook"]


def read_workbook(data: bytes) -> Workbook:
    """Its kind is told by its content, since exports are often misnamed. Raises ValueError."""
    refuse_if_encrypted(data)
    book = Workbook(len(data))
    try:
        if data.startswith(OLE_MARK):
            read_xls(data, book)
        else:
            with open_zip(data) as archive:
                if "content.xml" in archive.NameToInfo:
                    read_ods(archive, book)
                else:
                    read_excel(data, archive, book)
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # Rust's, which has no class to import
        if type(error) in (ValueError, MemoryError) or not (is_panic or isinstance(error, Exception)):
            raise
        raise ValueError(f"it is damaged ({error or type(error).__name__})") from None
    return book
