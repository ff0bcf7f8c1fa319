"""Tables as people save them.

`grid` splits a file into cells, `layout` finds the header and the data among them, `columns` gives
each column its type, and `reading` runs the three in turn. The other modules serve those.
"""

from ...extras import require

for _library in ("pandas", "charset_normalizer"):
    require(_library, "data")

from .reading import Table, load_table, read_table  # noqa: E402
from .text import TableError  # noqa: E402

__all__ = ["Table", "TableError", "load_table", "read_table"]
