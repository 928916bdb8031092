"""Read a table as a job would, with no algorithm behind it."""

from dataclasses import dataclass, replace

import numpy as np

from mr_algos.options import Options
from mr_algos.records.lines import file_chunks
from mr_algos.records.parse import Parser
from mr_algos.records.roles import Columns
from mr_algos.records.sources import open_sources
from mr_algos.records.table import Rules, Table


@dataclass
class Reading:
    table: Table
    blocks: list
    said: str = ""

    @property
    def roles(self):
        return self.table.roles

    @property
    def features(self):
        return [row for block in self.blocks for row in block.features.tolist()]

    @property
    def labels(self):
        return [[*block.labels.names, None][index] for block in self.blocks for index in block.labels.indexes]

    @property
    def kept(self):
        return [text for block in self.blocks for text in block.kept.to_pylist()]

    @property
    def reasons(self):
        return [row.reason for block in self.blocks for row in block.skipped]

    @property
    def gaps(self):
        """The row and the column of each missing cell."""
        return np.argwhere(np.isnan(self.features)).tolist()


def read_table(paths, scratch, gaps=False, **options):
    options = Options(**options)
    columns = Columns(open_sources(paths, options, scratch), options)
    roles = columns.roles()
    table = columns.table(replace(roles, keep=columns.kept(roles.id)), Rules(missing_allowed=gaps))
    blocks = [Parser(table, index).blocks(file_chunks(source.path)) for index, source in enumerate(table.sources)]
    return Reading(table, [block for part in blocks for block in part], columns.describe(roles))
