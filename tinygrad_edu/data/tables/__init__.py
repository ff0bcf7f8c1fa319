"""Tables as people save them.

`reading` runs three steps, and each has helpers of its own:

1. `files` splits a file into a `grid` of cells: `delimited`, `aligned`, `workbook`.
2. `layout` finds the table among them: `shape`, `header`, `footer`.
3. `column_types` gives each `column` its values: `number_column`, `date_column`, `text_column`.

`cells`, `numbers`, `dates` and `spelling` know single cells, and `messages` words the notes.
"""

from ...extras import require

for _library in ("pandas", "charset_normalizer"):
    require(_library, "data")

from .column import Hint  # noqa: E402
from .messages import TableError  # noqa: E402
from .reading import Table, load_table, read_table  # noqa: E402

__all__ = ["Hint", "Table", "TableError", "load_table", "read_table"]
