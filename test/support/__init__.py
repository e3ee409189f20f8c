"""What the tests and the programs share. It imports neither of them."""
