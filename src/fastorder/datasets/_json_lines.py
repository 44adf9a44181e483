"""JSON Lines: one object on each line."""

import json
import re
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json
from pyarrow import types

from .._utils.names import quote
from ._arrow import ArrowTable, blame
from ._text import Lines, check_limit
from ._words import QUOTED


def _as_text(kind: Any) -> Any:
    """The type with text in place of timestamps, which Arrow finds in any text that fits."""
    if types.is_list(kind):
        return pa.list_(_as_text(kind.value_type))
    if types.is_struct(kind):
        return pa.struct([field.with_type(_as_text(field.type)) for field in kind])
    return pa.string() if types.is_timestamp(kind) else kind


def _refuse(constant: str) -> None:
    raise ValueError(f"JSON has no {constant}; write a number, or null")


def _parse_json(block: str, first: int) -> Any:
    if "NaN" in block:  # Python writes it, but it is no JSON
        block = re.sub(f"({QUOTED})|NaN", lambda found: found[1] or "null", block)
    content = block.encode()
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(content) + 1)
    try:
        table = arrow_json.read_json(pa.BufferReader(content), whole)
    except pa.ArrowException as error:
        for number, line in enumerate(block.split("\n"), first):
            with blame(f"line {number} is not one JSON object"):
                if line.strip() and not isinstance(json.loads(line, parse_constant=_refuse), dict):
                    raise ValueError(quote(line)) from None
        advice = "; give a key one type in all rows, or null" * ("changed from" in str(error))
        raise ValueError(f"{error} (row 0 is line {first}){advice}") from None
    schema = pa.schema(_as_text(pa.struct(table.schema)))
    if schema == table.schema:
        return table
    return arrow_json.read_json(pa.BufferReader(content), whole, arrow_json.ParseOptions(schema))


class JsonTable(ArrowTable):
    def __init__(self, source: Lines) -> None:
        self._blocks, schema, n_rows = [], pa.schema([]), 0
        # Rows with keys of their own fill rows times keys cells, so a block must be short.
        while block := source.peek(2**18):
            self._blocks.append(table := _parse_json(block, source.number + 1))
            source.skip(block, block.count("\n"))
            with blame(f"a column changes its type before line {source.number + 1}"):
                schema = pa.unify_schemas([schema, table.schema], promote_options="permissive")
            check_limit("cells", (n_rows := n_rows + len(table)) * len(schema))
        super().__init__(schema, n_rows)

    def read_stored(self, columns: list[int]) -> Any:
        names = [self.names[column] for column in columns]
        parts = [part.drop_columns(set(part.schema.names) - set(names)) for part in self._blocks]
        with blame("the rows do not fit together"):
            return pa.concat_tables(parts, promote_options="permissive").select(names)
