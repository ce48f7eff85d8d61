from pathlib import Path

from tenfold import array as array
from tenfold import dispatch as dispatch
from tenfold._library import compile as compile
from tenfold._native import Error as Error
from tenfold._scopes import name_scope as name_scope
from tenfold.array._jit import jit as jit

__version__: str

def plugin_path() -> Path: ...
