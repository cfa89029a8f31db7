"""A store of predictions: Parquet files, SQL views over them, and exports.

Names load on first use, so that a writer imports no DuckDB and a query no scipy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gozero.store.exports import export
    from gozero.store.reader import Store
    from gozero.store.views import connect
    from gozero.store.writer import finish, finished_shards, write_reference, write_shard

__all__ = [
    "Store",
    "connect",
    "export",
    "finish",
    "finished_shards",
    "write_reference",
    "write_shard",
]

_MODULES = {"Store": "reader", "connect": "views", "export": "exports"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'writer')}"), name)
