"""What running a program on a stream needs, whatever its framework."""
