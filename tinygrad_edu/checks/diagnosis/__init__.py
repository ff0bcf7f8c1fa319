"""Why a hand-written gradient is wrong. A cause counts only if it reproduces the wrong numbers."""
