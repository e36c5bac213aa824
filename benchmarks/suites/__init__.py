"""Each module has a function `cases()` that yields `Case`s. Costly set-up belongs inside them."""
