fn sign(x: int) -> int {
    if x < 0 { return -1; } else if x > 0 { return 1; }
} // error: the function can end without returning int
