# Python's own functions are found in the process that loads it.
tenfold_front(python SHARED)
