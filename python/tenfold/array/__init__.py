"""Arrays after the Python array API standard. Ops run eagerly, or are traced under tenfold.jit."""

from tenfold._scopes import name_scope
from tenfold.array._array import Array
from tenfold.array._control import cond, while_loop
from tenfold.array._scan import scan

__all__ = ["Array", "cond", "name_scope", "scan", "while_loop"]
