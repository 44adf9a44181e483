"""JSON Lines: one object on each line."""

import json
import re
from typing import NoReturn

import pyarrow as pa
from pyarrow import json as arrow_json
from pyarrow import types

from .._utils.names import quote
from ._cells import blame_arrow
from ._table import Table
from ._text import check_limit, cut_into_blocks

_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]|\\.)*+")|NaN')


def _mend_type(kind: pa.DataType, has_lost_nulls: bool) -> pa.DataType:
    """The type with text in place of timestamps, which Arrow finds in any text that fits."""
    if types.is_list(kind):
        if has_lost_nulls and types.is_null(kind.value_type):
            return pa.list_(pa.float64())
        return pa.list_(_mend_type(kind.value_type, has_lost_nulls))
    if types.is_struct(kind):
        return pa.struct(
            [field.with_type(_mend_type(field.type, has_lost_nulls)) for field in kind]
        )
    return pa.string() if types.is_timestamp(kind) else kind


def _refuse_constant(constant: str) -> NoReturn:
    raise ValueError(f"JSON has no {constant}; write a number, or null")


def _check_integer(digits: str) -> None:
    if not -(2**63) <= int(digits) < 2**64:
        raise ValueError(f"{quote(digits)} has too many digits for a number; write it in quotes")


def _explain(error: Exception, block: bytes, first_line: int) -> NoReturn:
    """Arrow's errors name no line, and often no cause."""
    for number, line in enumerate(block.split(b"\n"), first_line):
        with blame_arrow(f"line {number}"):
            check_limit("bytes in a line of JSON", len(line), "; save the table as Parquet")
        with blame_arrow(f"line {number} is not one JSON object"):
            text = line.decode().strip() or "{}"
            row = json.loads(text, parse_constant=_refuse_constant, parse_int=_check_integer)
            if not isinstance(row, dict):
                raise ValueError(quote(text))
    advice = "; give a key one type in all rows, or null" if "changed from" in str(error) else ""
    raise ValueError(f"{error} (row 0 is line {first_line}){advice}")


def _parse_block(block: bytes, first_line: int) -> pa.Table:
    if b"NaN" in block:  # Python writes it, but it is no JSON
        block = _STRING_OR_NAN.sub(lambda match: match[1] or b"null", block)
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    try:
        table = arrow_json.read_json(pa.BufferReader(block), whole)
    except pa.ArrowException as error:
        _explain(error, block, first_line)
    # Before version 27, Arrow loses the nulls that start a list, unless it is told their type.
    try:
        table.validate()
        has_lost_nulls = False
    except pa.ArrowInvalid:
        has_lost_nulls = True
    schema = pa.schema(_mend_type(pa.struct(table.schema), has_lost_nulls))
    if schema == table.schema and not has_lost_nulls:
        return table
    return arrow_json.read_json(pa.BufferReader(block), whole, arrow_json.ParseOptions(schema))


def read_json_lines(content: bytes) -> Table:
    blocks = []
    schema = pa.schema([])
    n_rows = 0
    # Rows with keys of their own fill rows times keys cells, so a block must be short.
    for line, block in cut_into_blocks(content, 0, 2**18):
        blocks.append(_parse_block(block, line))
        with blame_arrow(f"a column changes its type on line {line} or soon after"):
            schema = pa.unify_schemas([schema, blocks[-1].schema], promote_options="permissive")
        n_rows += len(blocks[-1])
        check_limit("cells", n_rows * len(schema))

    def read_stored(column: int) -> pa.ChunkedArray:
        field = schema.field(column)
        chunks = []
        with blame_arrow(f"the rows of column {quote(field.name)} do not fit together"):
            for block in blocks:
                if block.schema.get_field_index(field.name) < 0:
                    chunks.append(pa.nulls(len(block), field.type))
                elif block[field.name].type == field.type:
                    chunks += block[field.name].chunks
                else:
                    chunks += block[field.name].cast(field.type).chunks
        return pa.chunked_array(chunks, field.type)

    return Table.from_schema(schema, n_rows, read_stored)
